# A simulated machine loses all that it held in memory.

uint16 boot
