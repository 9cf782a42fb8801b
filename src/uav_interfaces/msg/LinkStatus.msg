# Packet counts since the link started.

int64 sent
int64 received
int64 rejected  # wrong key, wrong protocol or malformed
