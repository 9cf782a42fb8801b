# The contingency route, which the safety filter flies by itself when it must.

int64 stamp_ns
float64[] corners_m  # n x 2: between the aircraft and its home; none if the straight way is clear
