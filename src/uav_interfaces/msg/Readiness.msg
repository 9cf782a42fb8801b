# What an aircraft reads back of a mission on standby.

uint8 sender
int64 mission
int64 plan  # checksums
int64 fence
float64 return_height_m
int64 disk_mb  # free
bool twin  # it hears another aircraft with its id
string autopilot  # empty if simulated; otherwise "ready", or what is wrong
