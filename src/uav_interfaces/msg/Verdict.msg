# Mission control's answer to a mission.

bool accepted
string problems  # one a line
