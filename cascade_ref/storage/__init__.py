"""Models on disk: atomic files, archives, the model format, and earlier releases' pickles."""
