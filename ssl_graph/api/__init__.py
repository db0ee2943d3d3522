"""From a config to objects to a finished run."""
