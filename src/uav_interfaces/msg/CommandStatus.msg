# What has become of the newest command to each aircraft.

int64 stamp_ns
int64[] aircraft
int64[] issued_ns
int64[] action  # OperatorCommand's
int64[] outcome  # 0 sent, 1 done, 2 refused, 3 no answer yet, 4 expired with no answer
