# What is now thought of each report that stands.

int64 stamp_ns
int64[] report
float64[] credence  # that a sighting or a beacon is true, given all looks since
int64[] track  # that it is probably about, or 0
