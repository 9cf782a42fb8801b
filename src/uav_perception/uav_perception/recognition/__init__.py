"""Telling kinds of object apart."""
