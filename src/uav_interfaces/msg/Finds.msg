# The objects that the fleet has found, oldest first.

int64[] id  # aircraft << 44 | boot << 28 | counter, of the finder
int64[] found_ns
int64[] seen_ns
float64[] position_m  # n x 2; at seen_ns
float64[] sigma_m
int64[] ruling  # Judgement's
int64[] looks  # further orbits asked for
