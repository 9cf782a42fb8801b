# The way that an aircraft would fly to see most. The switchboard decides whether it does.

uint8 sender
int64 stamp_ns
float64[] way_m  # n x 2: from where it is; none if nothing is worth the flight
float64 reach_m  # of its camera
float64 unconfirmed  # likely tracks that it would still go to make into finds
