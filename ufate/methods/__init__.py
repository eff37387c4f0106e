"""Ways to learn a representation, which share the extractor, the training loop and the probe."""

# Name → (module, class). Held as text, so that a method loads and depends on its own code alone.
METHODS = {
    "ufate-dst": ("ufate.methods.u_fate", "DataSpace"),
    "ufate-lst": ("ufate.methods.u_fate", "LabelSpace"),
}
