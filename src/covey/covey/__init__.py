"""Wiring, runners, reports and the command line."""
