"""Quantitative maps of the frame on show, and their means in regions."""
