# All of one sender's tracks, each as it was at seen_ns; or the fused ones, as they are at stamp_ns.

int64 stamp_ns
uint8 sender
uint16 boot
int64[] id  # aircraft << 44 | boot << 28 | counter
int64[] born_ns
int64[] seen_ns  # of the last detection
int64[] hits
float64[] existence
float64[] moving  # probability that the object has not stayed where it was seen
float64[] mean  # n x 4; x, y, vx, vy
float64[] covariance  # n x 4 x 4
