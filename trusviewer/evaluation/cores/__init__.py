"""Evaluates classifiers of biopsy cores."""
