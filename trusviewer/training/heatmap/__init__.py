"""Training the whole-frame cancer map."""
