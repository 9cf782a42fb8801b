# The newest command to each aircraft that has had one.

int64[] aircraft
int64[] issued_ns  # identifies it
int64[] expires_ns
int64[] action  # OperatorCommand's
