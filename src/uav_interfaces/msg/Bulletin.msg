# Text that seldom changes.

uint8 sender
string subject  # PROCESS.parameters, as JSON; or PROCESS.debug, as a stamp and a message a line
int64 stamp_ns
string text
