"""Writes annotations and whole studies to files."""
