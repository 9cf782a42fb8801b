# A process has done all its work for a step of simulated time.

string process
int64 stamp_ns
float64 cpu_s  # used since its first step
