"""TRUS volumes and RF frames with known truth."""
