"""What a round adds to its task's figures: on the data, the annotators and the voters."""
