# Where everything really is. Only scoring reads it.

int64 stamp_ns
int64[] aircraft  # those airborne
float64[] aircraft_m  # n x 3
int64[] objects  # those present
float64[] objects_m  # n x 2
