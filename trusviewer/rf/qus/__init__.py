"""Quantitative ultrasound: maps that are computed from RF, with no trained model."""
