"""Label maps: which segment is the gland, and where it lies on its image."""
