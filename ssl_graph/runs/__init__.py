"""A run's folder: its config, result, metrics and W&B record."""
