# What the autopilot and the gimbal report.

int64 stamp_ns
float64 latitude_deg  # NaN without a fix
float64 longitude_deg
float64 height_m  # on the same datum as the fleet's origin
float64[3] velocity_mps  # east, north, up
float64 heading_rad  # anticlockwise from east
float64[3] gimbal_rad  # roll and tilt (down is positive) from level, pan from the heading
float64 battery  # 0 to 1
bool airborne
float64[2] wind_mps  # the autopilot's estimate
float64 zoom 1.0  # of the camera; 1 is its widest
