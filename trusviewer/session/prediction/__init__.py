"""Runs the models on cases, and stores their results."""
