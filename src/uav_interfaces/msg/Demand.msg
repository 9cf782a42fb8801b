# What the station keeper asks of guidance, and what it has learnt of the aircraft.

int64 stamp_ns
float64[2] velocity_mps  # as a Setpoint's
float64 airspeed_mps
float64[] weights  # of the bank's controllers
float64[2] drift_mps  # a fixed-wing's wind; what a multirotor would do if told to hover
float64 strength  # the speed flown over the speed commanded
float64 lag_s
