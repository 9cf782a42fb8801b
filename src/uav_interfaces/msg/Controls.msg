# The newest adjustment of each key on each aircraft.

int64[] aircraft  # 0 for all
int64[] issued_ns
string settings  # KEY=JSON, one a line
