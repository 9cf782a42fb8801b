"""Real machines: the fleet's file, the drivers, and the processes that run on the clock."""
