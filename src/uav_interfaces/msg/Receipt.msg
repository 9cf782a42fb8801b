# The mission and the command that an aircraft has acted on.

uint8 sender
uint16 boot
int64 mission
int64 revision
int64 issued_ns  # of the command, or 0
string refusal  # empty if it was obeyed
