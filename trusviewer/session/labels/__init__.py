"""Labels beside the gland, such as lesions, and rulers."""
