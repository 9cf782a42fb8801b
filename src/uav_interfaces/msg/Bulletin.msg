# Text that seldom changes.

uint8 sender
string subject  # PROCESS.nodes, one a line; PROCESS.parameters, as JSON; or PROCESS.debug, stamped lines
int64 stamp_ns
string text
