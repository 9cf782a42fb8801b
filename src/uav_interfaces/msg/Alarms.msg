# The troubles that stand now, most urgent first.

int64[] urgency  # 0 advice, 1 caution, 2 danger
int64[] since_ns
string texts  # one a line
