# The frames that a camera means to take next, so that others can look elsewhere.

uint8 sender
int64 stamp_ns
float64[3] camera_m
float64[] aim_m  # n x 2: on the ground
float64[] zoom
bool stuck  # the gimbal does not follow its commands
