# A small picture of a find. A later one of the same find, from the same sender, is a better one.

int64 stamp_ns  # of the exposure
int64 sender
int64 find
uint8[] webp
