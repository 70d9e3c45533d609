"""Dialogs that decide what a study holds, and what belongs to whom."""
