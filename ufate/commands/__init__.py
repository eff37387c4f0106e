"""What `ufate tradeoff`, `ufate audit` and `ufate run` do."""
