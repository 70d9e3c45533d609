"""The SQLite study file: images by reference, cores, every edit, and model results."""
