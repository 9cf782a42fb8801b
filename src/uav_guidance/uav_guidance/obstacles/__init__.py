"""From a range sensor's returns to obstacles, and from those to a map."""
