"""The published studies. Each has `add_arguments(parser)` and `run(args) -> StudyReport`."""
