"""Finds the images, masks and tables under some paths, and what belongs with what."""
