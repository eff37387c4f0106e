"""The paper's empirical claims, and their tests."""
