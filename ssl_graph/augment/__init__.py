"""Random views, drawn per image and computed for a whole batch on its device."""
