# One sender's totals for each road section that it has seen. Pairs are with and against the road.

uint8 sender
uint16 boot
int64[] survey  # changes with the mission and its roads
int64[] section
float64[] observed_s  # part of a section counts in proportion, and so does a poor view
float64[] vehicles  # n x 2
float64[] present_s  # n x 2: time that vehicles were seen there
float64[] travelled_m  # n x 2: and how far they went in it
