# A claim about a random region: all within radius_m of a figure, and a Rayleigh(fade_m) further.

uint8 CLAIM_SIGHTING=0
uint8 CLAIM_BEACON=1
uint8 CLAIM_RULE=2
uint8 CLAIM_EMPTY=3

uint8 FIGURE_POINT=0
uint8 FIGURE_LINE=1
uint8 FIGURE_AREA=2

string text  # English; with no points_m, the rest is read from it
uint8 claim
uint8 figure
float64[] points_m  # n x 2
int64[] part_ends  # of lines or rings
float64 radius_m
float64 fade_m
bool outside  # the region is everywhere else
int64 count 1
float64 reliability 0.8  # that it is true; for EMPTY, that an object there would have been seen
float64 age_s  # how long before it was told that it held
string name  # of its place; or of a beacon, whose next report replaces this one
float64[2] velocity_mps  # of a beacon
bool withdrawn  # with the id of an earlier report, takes it back
int64 id  # set by the report desk, with the next two
int64 told_ns
float64 expected  # objects that the belief had in the region when it was told
