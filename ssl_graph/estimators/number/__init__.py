"""The blend for a label that is a number."""
