"""A user's own data. Each kind of input is one module here; the subpackages help them."""
