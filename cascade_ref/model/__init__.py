"""The `Cascade`: fitting it, its fitted parts, its file, streaming and held-out scores."""
