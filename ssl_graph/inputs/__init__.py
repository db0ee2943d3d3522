"""A user's own data. A kind of input is one module here, with a subclass of `Source`."""
