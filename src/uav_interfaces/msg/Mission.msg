# The work, and the airspace in which to do it. Polygons are rings under the even-odd rule.

uint8 PATTERN_LAWNMOWER=0
uint8 PATTERN_LIKELIEST=1
uint8 PATTERN_ADAPTIVE=2

int64 id  # set by mission control, with the next three; a change in flight keeps it
int64 revision
int64 start_ns  # windows count from here
int64 map_id  # changes with the search map's grid
float64[] area_m  # n x 2: that the search map covers
int64[] area_ring_ends
float64 expected_objects
float64 moving_share  # of them
float64 cell_m  # of the search map
int64 prior_step  # cells on a side of the squares below
uint8[] prior  # how unlikely each square is, in quarter octaves below the likeliest; empty if all alike
float64 lane_spacing_m
float64 leg_length_m  # lanes are cut into tasks no longer than this
uint8 pattern
int64 area_order  # the row of the order that searches the whole area, or -1
float64 search_goal  # the share of objects that an adaptive search must expect to have detected
bool auction  # otherwise each aircraft takes the nearest free task
float64 orbit_radius_m  # about a find
float64 orbit_s
bool orbit_finds
float64[] fence_m  # n x 2: keep-outs are its holes and inlets
int64[] fence_ring_ends
float64 ceiling_m
float64 separation_m
int64[] aircraft
float64[] homes_m  # n x 3
float64[] levels_m  # the height at which each aircraft works
float64[] return_levels_m  # and at which it goes home without a radio
float64 clearance_m  # above the ground
int64[] capabilities  # of each aircraft, as bits
string capability_names  # one a line, from the lowest bit
string order_names  # one a line; the columns below have a row for each
string order_formations  # one a line: the settings of a formation as JSON, or nothing
int64[] order_kind  # 0 visit 1 patrol 2 search 3 corridor 4 orbit 5 follow 6 line 7 return 8 formation
int64[] order_priority
float64[] order_earliest_s
float64[] order_latest_s  # by when it must be finished
int64[] order_needs  # capabilities
int64[] order_aircraft  # the only one that may fly it, or 0
int64[] order_laps  # 0 is without end
float64[] order_duration_s
float64[] order_radius_m
float64[] order_width_m
int64[] order_first_task  # set by mission control
int64[] order_rings  # how many of the rings below are its own
int64[] order_ring_ends
float64[] order_points_m  # n x 2
string place_names  # one a line; the columns below have a row for each
int64[] place_kind  # 0 point, 1 line, 2 area, 3 segment, 4 zone, 5 count line, 6 road
float64[] place_width_m  # of a road
float64[] place_section_m  # the length of a road's sections
int64[] place_parts  # how many of the lines or rings below are its own
int64[] place_part_ends
float64[] place_points_m  # n x 2
string layers  # of the environment model, one a line
int64 next_task  # set by mission control: the first task number not yet used
string follow  # the follow task's controllers as JSON; empty for the defaults
float64 follow_dwell_s  # set by mission control: between switches, or 0 if they may be blended
bool standby  # the aircraft read it back, and stay on the ground
