"""Ways to learn a representation, which share the extractor, the training loop and the probe."""
