"""Experiments for `covey bench`. Each takes a random generator and an empty figure, and returns scores."""
