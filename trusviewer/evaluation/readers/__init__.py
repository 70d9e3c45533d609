"""Agreement between readers: on one image, and over a study."""
