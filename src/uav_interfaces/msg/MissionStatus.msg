# The mission as the ground knows it.

int64 stamp_ns
int64[] task
int64[] passes
bool complete  # every aircraft has flown and landed
