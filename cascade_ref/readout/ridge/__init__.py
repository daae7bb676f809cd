"""A linear head in closed form."""
