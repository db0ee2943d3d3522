"""Fixed features: fitted once on the training rows, and kept as transforms of plain arrays."""
