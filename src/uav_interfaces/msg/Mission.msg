# The work, and the airspace in which to do it. Polygons are rings under the even-odd rule.

int64 id  # set by mission control
float64[] area_m  # n x 2
int64[] area_ring_ends
float64 expected_objects
float64 cell_m  # of the search map
float64 lane_spacing_m
float64 leg_length_m  # lanes are cut into tasks no longer than this
bool adaptive  # likely ground first, rather than the nearest leg
bool repeat  # search the area again and again
float64[] visits_m  # n x 2
float64[] orbits_m  # n x 2
float64 orbit_radius_m
float64 orbit_s
bool orbit_finds
float64[] fence_m  # n x 2
int64[] fence_ring_ends
float64 ceiling_m
float64 separation_m
int64[] aircraft
float64[] homes_m  # n x 3
float64[] levels_m  # the height at which each aircraft works
float64[] return_levels_m  # and at which it goes home without a radio
float64 clearance_m  # above the ground
