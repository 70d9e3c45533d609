"""What models do. Every caller runs, stores and scores a model through its task. No torch."""
