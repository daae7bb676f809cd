"""The automatic mode: surveying a table, making fields of it, and choosing a config."""
