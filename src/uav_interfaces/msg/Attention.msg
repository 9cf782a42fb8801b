# Where tracks are expected, so that a detector may lower its threshold there.

int64 stamp_ns
float64[] mean  # n x 4: x, y, vx, vy
float64[] radius_m
