# News for the operator.

int64 stamp_ns
string text
