"""The libraries that pretrained models come from."""

# Library → (the module that fetches and loads its models, how they are scored).
LIBRARIES = {
    "timm": ("ufate.zoo.timm_models", "probe"),
    "open_clip": ("ufate.zoo.clip_models", "zero-shot"),
    "transformers": ("ufate.zoo.transformers_models", "probe"),
    "transformers_clip": ("ufate.zoo.transformers_models", "zero-shot"),
    "embeddings": ("", "probe"),  # a user's stored features, which need no model
}
SELF_LISTING = ("timm", "open_clip")  # transformers has no list of its checkpoints
