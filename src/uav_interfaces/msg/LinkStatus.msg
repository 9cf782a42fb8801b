# Packet counts since the link started.

int64 sent
int64 received
int64 foreign  # another fleet's, or another protocol's
int64 forged  # ours by its header, with a wrong signature
int64 expired  # too old, or from a clock that is wrong
int64 replayed
int64 malformed
bool twin  # another machine has used our id since the last status
