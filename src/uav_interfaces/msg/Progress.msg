# How far one sender has taken each task that it has worked on.

uint8 sender
uint16 boot
int64[] mission
int64[] task
int64[] lap  # from 0
int64[] head  # of that lap, in 10,000ths: flown from the start
int64[] tail  # and from the end
int64[] given_up  # 0, or why: 1 no way there, 2 no track to follow, 3 its find had left
