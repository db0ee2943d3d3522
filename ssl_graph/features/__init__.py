"""Fixed features: fitted once on the training rows, and kept as steps of plain arrays."""
