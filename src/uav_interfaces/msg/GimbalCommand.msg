# Where the camera should look.

int64 stamp_ns
bool follow_point  # hold point_m in view; otherwise hold the angles
float64[3] point_m
float64 pan_rad  # from the heading
float64 tilt_rad
float64 zoom 1.0
