# One layer of the environment model.

int64 stamp_ns
string layer
string columns  # the name of each, one a line
int64[] key  # of each row; mostly a track's id
float64[] values  # row by row
