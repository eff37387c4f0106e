"""Notions, counts and gaps. No torch."""
