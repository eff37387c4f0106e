"""Notions, utilities, counts and intervals: how a classifier is measured."""
