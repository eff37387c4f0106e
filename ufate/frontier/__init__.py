"""Curves, regions and distances. No torch."""
