"""The task of --tags: a row has any number of tags."""
