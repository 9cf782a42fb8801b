# Why the camera looks where it does until the next decision. Gains are in the objective's unit.

uint8 REASON_SEARCH=0
uint8 REASON_TRACK=1
uint8 REASON_CONFIRM=2
uint8 REASON_TASK=3
uint8 REASON_BASELINE=4
uint8 REASON_IDLE=5
uint8 REASON_STUCK=6

int64 stamp_ns
uint8 reason
float64[2] aim_m  # of the look that gains most
float64 zoom
int64 track  # that gains most, or 0
float64 unfound  # objects that it expects to detect for the first time
float64 search_gain
float64 track_gain
float64 effort  # the penalty for slewing and zooming
