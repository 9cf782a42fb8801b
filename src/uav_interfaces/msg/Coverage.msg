# Changed tiles of one sender's looks. A tile is a total for its epoch, so a repeat adds nothing.

uint8 sender
uint16 boot
int64[] mission  # the map_id of the mission whose grid the tile is on
int64[] epoch
int64[] side  # from which it was seen: 1 if the camera was to the east, plus 2 if to the north
int64[] tile
uint8[] effort  # n x 8 x 8: minus log miss probability, in quarters, up to 15
