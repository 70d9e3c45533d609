"""The nouns of the product: geometry, images, needles, cores and errors. NumPy only."""
