# One aircraft's best picture of a find.

uint8 sender
int64 find
int64 stamp_ns  # of the exposure
float64 span_m  # across the picture, at the find
float64[] classes  # the chance of person, car, van, truck, boat and animal; empty if it was never recognised
uint8[] webp
