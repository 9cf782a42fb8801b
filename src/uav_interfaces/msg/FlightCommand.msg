# A velocity for a multirotor, or a loiter circle for a fixed-wing.

int64 stamp_ns
int64 expires_ns  # then a multirotor stops; a fixed-wing keeps its loiter
float64[3] velocity_mps
float64[3] centre_m
float64 radius_m  # positive is anticlockwise
bool may_launch
bool may_land
float64 return_height_m  # for the autopilot's own return, should commands stop; 0 keeps its height
float64 airspeed_mps  # a fixed-wing's until the command expires; 0 for its cruise
float64 bank_rad  # a fixed-wing's now, to join its loiter as the safety filter foresaw; positive turns left
