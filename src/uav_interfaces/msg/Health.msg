# One process's nodes since its last report.

uint8 sender
string process
int64 stamp_ns
string nodes  # one a line; the columns below have a row for each
int64[] state  # 0 running, 1 idle, 2 late, 3 dropping messages, 4 disabled
float64[] calls_per_s
float64[] cpu_percent  # of one core
