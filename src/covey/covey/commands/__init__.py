"""One module for each group of `covey` commands."""
