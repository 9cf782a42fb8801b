# One camera frame, placed on the ground.

int64 stamp_ns
float64[3] camera_m
float64[9] r_map_camera  # 3 x 3
float64[] points_m  # n x 2
float64[] covariance_m2  # n x 2 x 2
float64[] clutter_density  # false alarms per square metre at each point
float64[] class_likelihood  # n x 6, or empty: the detections'
float64 zoom 1.0
int64[] faint  # rows found only by attention
int64 frame_ns  # as the camera stamped it
