"""The two limits: their curves and classifiers, and where a model lies against them."""
