# Where a camera is looking, in one row.

uint8 sender
uint16 boot
int64[] stamp_ns
float64[] camera_m  # n x 3
float64[] q_map_camera  # n x 4
float64[] zoom
