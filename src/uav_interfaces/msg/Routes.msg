# The navigator's ways round keep-outs and mapped obstacles. Each starts where it was planned from.

int64 stamp_ns
float64[2] target_m  # the point that the detour was planned for
float64[] detour_m  # n x 2; empty if the straight way is clear
bool blocked  # there is no way to the target
float64[] home_m  # n x 2: the contingency route; empty if the straight way is clear
