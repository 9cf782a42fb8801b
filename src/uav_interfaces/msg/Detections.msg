# One camera frame. No rows means that the camera looked and saw nothing.

int64 stamp_ns  # of the exposure
float64[] pixels  # n x 2; right and down from the image's top left corner
float64[] class_likelihood  # n x 6 (person, car, van, truck, boat, animal), or empty if the detector cannot tell
int64[] faint  # rows found only by attention
