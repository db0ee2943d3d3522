"""From settings and a split to a model, and from a run's folder back to one."""
