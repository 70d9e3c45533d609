"""Evaluates outlines of the gland."""
