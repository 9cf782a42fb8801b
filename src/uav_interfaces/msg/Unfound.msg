# The search map, laid out as a Raster. Shares are in 255ths.

int64 stamp_ns
float64[2] corner_m
float64 cell_m
int64 columns
float32[] values  # expected objects that nobody has detected
uint8[] moving  # the share of those that move
uint8[] in_sight  # the share that can be seen from each of the four sides, a whole grid for each
uint8[] seen  # the chance that an object which stayed there has been detected
float64 detected_share  # of the objects that were there at the start
