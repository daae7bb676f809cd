"""Mapping inputs to outputs at every step."""
