# One aircraft's bundle, in the order of flying, and then the tasks that it offers to others.

uint8 sender
uint16 boot
int64 mission
bool bidding  # otherwise it takes no tasks
int64[] task
int64[] lap
int64[] holder
int64[] level  # rises at each change of hands; the highest stands...
int64[] cost_s  # ...and then the lowest cost
int64[] backwards  # 1 if it is to be flown from its end
