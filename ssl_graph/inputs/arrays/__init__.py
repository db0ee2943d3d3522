"""Arrays as a kind of input."""
