"""Real machines: the fleet file's `field` section, the drivers, and the processes that run on the wall clock."""
