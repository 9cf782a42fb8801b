# Whether the autopilot is heard.
int64 stamp_ns
bool heard
