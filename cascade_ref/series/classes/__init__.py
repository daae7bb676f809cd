"""Classifying whole series."""
