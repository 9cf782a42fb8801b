# What the operator tells some aircraft to do.

uint8 ACTION_RESUME=0
uint8 ACTION_HOLD=1
uint8 ACTION_RETURN=2
uint8 ACTION_LAND=3
uint8 ACTION_ENABLE=4

uint8 action
int64[] aircraft  # empty for all
float64 life_s  # it is refused if heard later; 0 for the action's default
