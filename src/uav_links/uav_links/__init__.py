"""The radio protocol: signed gossip within a byte budget."""
