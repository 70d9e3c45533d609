"""Edits of outlines, needles and calibrations, and saving them."""
