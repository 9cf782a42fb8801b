# The report desk's answer.

bool accepted
string problems  # one a line
int64 id
string reading  # the report as it was understood
