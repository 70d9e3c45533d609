"""The layer list, and the form of the label or ruler that is chosen in it."""
