"""Pretrained models from timm and OpenCLIP: their lists, weights, embeddings and scores."""

# Library → (the module that fetches and loads its models, how they are scored).
LIBRARIES = {
    "timm": ("ufate.zoo.timm_models", "probe"),
    "open_clip": ("ufate.zoo.clip_models", "zero-shot"),
}
