"""From labels as people give them to one class for each row."""
