# Mission control's answer to a mission or a command.

bool accepted
string problems  # one a line
