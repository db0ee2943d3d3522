"""Reading and writing tables, and turning their columns into features."""
