"""The labeling page: its server, and its static files."""
