# The formation that the switchboard has joined.

int64 key  # the same on every member; 0 once it has left
int64 task
string settings  # the order's
float64[] points_m  # n x 2
int64[] members  # those that may fly it
int64[] earlier  # the formation tasks that go first, whose members are waited for
float64 from_share  # of its path, already flown
int64 earliest_ns  # to set off
