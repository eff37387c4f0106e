"""Pretrained models: their lists, weights, embeddings and scores."""
