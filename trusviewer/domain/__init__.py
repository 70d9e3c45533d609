"""The data types that every other package shares: geometry, images, cores and errors."""
