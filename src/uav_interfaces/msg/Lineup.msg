# Who flies which slot. Any member may write one.

int64 key  # the Brief's
int64 id
int64 follows  # the id of the one that it replaces, or 0
float64 from_share  # of the path, where it gathers
float64 start_s  # the progress at which it sets off; infinite while it gathers
int64 begin_ns  # members move to these slots then...
float64 move_s  # ...and take this long
float64 wait  # the share of the pace that is given up meanwhile, so that some can move up
bool mirrored  # left for right, if that is nearer to where they are
int64[] aircraft  # by slot; the first is the leader
