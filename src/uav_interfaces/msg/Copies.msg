# The newest FormationState heard from each other aircraft.

int64[] aircraft
int64[] stamp_ns
int64[] lineup
float64[] progress_s
float64[] pace
float64[] wait
float64[] shift_m  # n x 2
float64[] wind_mps  # n x 2
int64[] missing
int64[] placed
