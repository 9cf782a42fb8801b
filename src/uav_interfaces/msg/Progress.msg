# How many times one sender has seen each task through.

uint8 sender
uint16 boot
int64[] mission
int64[] task
int64[] passes
