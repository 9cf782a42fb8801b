# What a controller asks of the safety filter.

uint8 MODE_WAITING=0
uint8 MODE_CLIMB=1
uint8 MODE_WORK=2
uint8 MODE_HOLD=3
uint8 MODE_RETURN=4
uint8 MODE_DESCEND=5
uint8 MODE_LANDED=6
uint8 MODE_LAND=7

int64 stamp_ns
uint8 mode  # the goal's
float64[2] velocity_mps  # over the ground; a fixed-wing turns towards it
float64 height_m
float64[2] centre_m  # of a circle that a fixed-wing may fly for it...
float64 radius_m  # ...or 0 if there is none
float64 airspeed_mps  # a fixed-wing's; 0 for its cruise
