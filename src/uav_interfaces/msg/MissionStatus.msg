# The mission as the ground knows it.

int64 stamp_ns
int64[] task
float64[] laps  # flown so far, with the part of one under way
int64[] done  # 1 once all of its laps are flown
int64[] holder  # the aircraft that is to fly it, or 0
int64[] behind  # aircraft that have not acknowledged this revision
