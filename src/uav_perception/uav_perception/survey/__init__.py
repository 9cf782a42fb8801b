"""After a flight: from recorded frames and poses to finds and seen ground."""
