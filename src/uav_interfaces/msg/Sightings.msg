# One sender's latest sighting of each find that it has seen.

uint8 sender
uint16 boot
int64[] find
int64[] found_ns
int64[] seen_ns
float64[] position_m  # n x 2; at seen_ns
float64[] sigma_m
float64[] velocity_mps  # n x 2
float64[] moving
float64[] fit  # of two sightings that cannot be one find, the one with less gives way
int64[] same_as  # a find that this one turned out to be, or 0
