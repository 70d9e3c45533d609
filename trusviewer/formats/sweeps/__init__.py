"""Sweeps: which files are one, their labels, and rebuilding them as volumes."""
