# Where the road or canal of a `line` task really runs, from behind the aircraft to well ahead.

int64 stamp_ns
int64 task
float64[] points_m  # n x 2; none, to follow the map
