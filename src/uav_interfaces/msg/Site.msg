# The map frame and its terrain, small enough for the radio. The grid is laid out as a Raster.

int64 stamp_ns
float64[3] origin  # latitude and longitude in degrees, and height in metres
float64[2] corner_m
float64 cell_m
int64 columns
uint8[] packed_heights
