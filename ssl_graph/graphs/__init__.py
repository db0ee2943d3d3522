"""Graph builders, one a file, and the graph loss."""
