"""Pretrained models: their lists, embeddings and scores."""
