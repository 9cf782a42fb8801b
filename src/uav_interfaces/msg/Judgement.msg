# The operator's ruling on a find.

uint8 RULING_NONE=0
uint8 RULING_CONFIRMED=1
uint8 RULING_REJECTED=2
uint8 RULING_LOOK_AGAIN=3

int64 find
uint8 ruling
int64 made_ns  # 0 for now; otherwise it is one being told again, and...
float64[2] position_m  # ...this is where the find then was
