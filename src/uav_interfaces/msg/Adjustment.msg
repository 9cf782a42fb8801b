# What the operator sets on some aircraft.

int64[] aircraft  # empty for all
string key  # a parameter, NODE.enabled, logging, footprints or watch
string value  # JSON
