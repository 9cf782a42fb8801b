"""Seeded missions with random faults, judged by the simulator's truth."""
