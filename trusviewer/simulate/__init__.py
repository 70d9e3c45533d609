"""Simulates TRUS volumes and RF frames whose true outlines and grades are known."""
