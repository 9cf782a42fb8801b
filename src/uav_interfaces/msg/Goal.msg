# What the switchboard wants flown now, and why.

uint8 MODE_WAITING=0
uint8 MODE_CLIMB=1
uint8 MODE_WORK=2
uint8 MODE_HOLD=3
uint8 MODE_RETURN=4
uint8 MODE_DESCEND=5
uint8 MODE_LANDED=6
uint8 MODE_LAND=7

uint8 CONTROLLER_IDLE=0
uint8 CONTROLLER_WAYPOINT=1
uint8 CONTROLLER_ORBIT=2
uint8 CONTROLLER_LINE=3
uint8 CONTROLLER_FOLLOW=4
uint8 CONTROLLER_FORMATION=5

int64 stamp_ns
uint8 mode
string cause  # of the last change of mode
int64 task  # the task claimed, or -1
float64 bid  # seconds to reach the task or, once it is begun, minus those left
uint8 controller
float64[2] start_m  # of a waypoint's line
float64[3] end_m  # the waypoint, or the centre of the orbit
float64 radius_m  # of the orbit or stand-off; a multirotor hovers at 0
bool watch  # keep the camera on the ground below end_m
float64[] path_m  # n x 2: the points between start_m and end_m, or an orbit's closed loop
float64[2] velocity_mps  # of end_m, from stamp_ns on
