# A moving place to keep: a slot, or the stand-off from a followed object.

int64 stamp_ns
int64 task
float64[2] position_m
float64[2] velocity_mps
float64[2] acceleration_mps2  # once the aircraft has had time to respond
float64 agitation  # from 0, for the smoothest controller of the bank, to 1 for the tightest
