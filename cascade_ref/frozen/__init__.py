"""The frozen stages of a config: building them, running them, and looking inside."""
