# What the obstacle detector believes, and where it looked from. Each obstacle is an upright cylinder.

int64 stamp_ns
float64[2] sensor_m
float64 reach_m
float64[] presence  # the probability that it is there
float64[] mean  # n x 4: east, north and their rates
float64[] covariance  # n x 4 x 4
float64[] radius_m
