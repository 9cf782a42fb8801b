# The fleet's survey of each road section. Pairs are with and against the road; NaN is not known.

int64 stamp_ns
float64[] observed_s
float64[] vehicles  # n x 2
float64[] speed_mps  # n x 2
float64[] flow_per_s  # n x 2
