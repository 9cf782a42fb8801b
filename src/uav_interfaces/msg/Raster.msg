# Values at the centres of square cells, row by row from the south-west.

int64 stamp_ns
float64[2] corner_m  # south-west corner of the first cell
float64 cell_m
uint32 columns
float32[] values
