"""The automatic mode: the search for a config."""
