"""Surfaces and needles as files."""
