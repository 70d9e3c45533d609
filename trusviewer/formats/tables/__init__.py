"""Biopsy tables, case lists and score tables, in CSV and Excel."""
