# The autopilot's state, and what it has read back.

uint8 STAGE_GROUNDED=0
uint8 STAGE_CLEARED=1
uint8 STAGE_LAUNCHING=2
uint8 STAGE_GUIDING=3
uint8 STAGE_LANDING=4
uint8 STAGE_OVERRIDDEN=5

int64 stamp_ns
bool heard
uint8 stage
string vehicle  # such as ArduCopter
string mode  # as its maker names it
bool armed
int64 mission  # whose fence and return height it holds; 0 for none
string trouble  # what is wrong and what to do; on the ground, why it would not arm
float64 clock_error_s  # its GPS time less ours; NaN while unknown
