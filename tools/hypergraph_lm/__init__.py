"""The hypergraph language model and its baselines, scored with normalised probabilities.

Every model answers one question: given `text` and `targets`, both (T,) uint8, what is
P(targets[t] | text[:t]) at each t? Scoring passes `targets = text`. Passing each of the 256 bytes
in turn gives the whole distribution through the same code.
"""
