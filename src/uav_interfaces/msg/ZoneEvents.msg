# What has just happened at the mission's zones and count lines.

int64 stamp_ns
int64[] place  # its number among the mission's places
int64[] track
int64[] happening  # 0 entered, 1 left, 2 stopped, 3 crossed rightwards, 4 crossed leftwards
