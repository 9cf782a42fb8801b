# One sweep of the range sensor, all round the aircraft. No returns means "looked, saw nothing".

int64 stamp_ns
float64 reach_m
float64[] range_m  # to the middle of each return
float64[] bearing_rad  # anticlockwise from east
float64[] width_m
