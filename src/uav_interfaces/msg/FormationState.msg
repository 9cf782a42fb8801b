# One member's copy of the coordination variable, and the slot that follows from it.

int64 stamp_ns
int64 lineup  # its id
float64 progress_s  # along the timed trajectory, which fixes the formation's pose and scale
float64 pace  # its rate
float64 wait  # the share of the pace that a straggler asks to be given up
float64[2] shift_m  # of the whole formation from its planned pose
float64[2] wind_mps
int64 missing  # the member longest unheard, or 0
bool placed  # it has reached its slot; the radio carries the fields up to here
bool shares_levels  # then the link relays more
int64 key  # the Brief's
int64 slot  # in the lineup, or -1 while it is on its way to join
float64[2] slot_m  # where it should be
float64[2] slot_mps  # how far that moves for each second of progress
float64[2] meeting_m  # where it can first reach that slot
float64 scale  # of the shape's width
bool underway
float64 share  # of the path, flown
float64 left_s
