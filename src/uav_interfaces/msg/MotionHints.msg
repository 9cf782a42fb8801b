# How some local tracks are moving. It changes the tracker's model, and is no measurement.

int64 stamp_ns
int64[] track
float64[] turn_rate_radps  # anticlockwise
float64[] road_rad  # the direction of the road that it keeps to, or NaN
