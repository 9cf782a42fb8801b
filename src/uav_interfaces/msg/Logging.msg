# Whether this machine's log is to be written.

bool on
