# Changed tiles of one sender's looks. A tile is a total for its epoch, so a repeat adds nothing.

uint8 sender
uint16 boot
int64[] mission  # the map_id of the mission whose grid the tile is on
int64[] epoch
int64[] tile
uint8[] effort  # n x 8 x 8; minus log miss probability, in 32nds
