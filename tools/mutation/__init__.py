"""The parts of mutate_spec.py: what to mutate, how, and the trial of a mutant."""
