# Radio packets, end to end.

uint8[] data
int64[] sizes
