"""The default task: each row has one class."""
