# One process since its last report, with a row for each of the nodes in its bulletin.

uint8 sender
string process
int64 stamp_ns
int64[] state  # 0 running, 1 idle, 2 late, 3 dropping messages, 4 disabled
float64[] calls_per_s
float64[] cpu_percent  # of one core
