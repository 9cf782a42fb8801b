# What the safety filter is doing, and why.

uint8 RESPONSE_NONE=0
uint8 RESPONSE_HOLD=1
uint8 RESPONSE_RETURN=2
uint8 RESPONSE_LAND=3

int64 stamp_ns
uint8 response
uint8 alarms  # bits, from the lowest: link lost, GPS lost, battery low, stalled, command ignored, overridden, grounded, shut in
