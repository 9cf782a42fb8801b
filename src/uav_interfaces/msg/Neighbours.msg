# The newest report heard from each other aircraft.

int64[] aircraft
int64[] stamp_ns
float64[] position_m  # n x 3
float64[] velocity_mps  # n x 3
float64[] battery
int64[] mode  # Goal's modes
int64[] task
float64[] bid
int64[] response  # SafetyStatus's
int64[] alarms
float64[] drift_m  # Pose's
