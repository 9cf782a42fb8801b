# The newest ruling on each find, from one boot of the ground station.

uint8 sender
uint16 boot
int64[] made_ns
int64[] find
int64[] ruling  # Judgement's
int64[] looks  # further orbits asked for so far
float64[] position_m  # n x 2
