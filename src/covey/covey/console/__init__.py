"""The operator's console: its operations, its HTTP API and its page."""
