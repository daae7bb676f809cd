"""The parts of make_golden.py. They run the original's wheels, and never import cascade_ref."""
