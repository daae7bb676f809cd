"""What users hand over: samples, targets and images, checked once and read a chunk at a time."""
