"""Random features, streamed moments and the closed-form solver of Theorem 1."""
