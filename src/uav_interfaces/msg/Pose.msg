# The aircraft and its camera in the map frame.

int64 stamp_ns
float64[3] position_m
float64[3] velocity_mps
float64[4] q_map_camera  # w, x, y, z; the camera has z forward, x right, y down
float64 battery
bool airborne
float64 drift_m  # how far dead reckoning may have strayed; 0 with a GPS fix
float64[2] wind_mps
float64 zoom 1.0
