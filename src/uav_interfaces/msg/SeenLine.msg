# The line of the present goal where the camera sees it, joined smoothly to the map's line beyond.

int64 stamp_ns
int64 task  # the goal's
float64[] path_m  # n x 2, in the order of travel, from behind the aircraft; empty when unsure: follow the map
