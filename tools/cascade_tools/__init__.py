"""The `cascade` command, and what it needs beyond the library."""
