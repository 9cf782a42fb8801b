"""Formation geometry."""
