"""The task in which a row has a number, such as a rating or a price."""
