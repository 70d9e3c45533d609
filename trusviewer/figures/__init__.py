"""Drawings as plain data, with their contours and legends. No Qt, and no case."""
