"""From conf/ and overrides to settings, and from settings to objects."""
