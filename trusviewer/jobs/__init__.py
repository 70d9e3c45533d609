"""Recipes, run folders and training child processes. No torch."""
