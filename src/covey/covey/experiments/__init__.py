"""Many paired runs of a scenario: what to run, running it, and what came of it."""
