"""One picture from several senders' tracks.

`grouping` decides which tracks are one object, by `registration` of each sender against the rest. `biases`
then solves for all GPS biases together, `intersection` merges each group, and `labels` keeps ids over time.
"""

from mot_tracker.fusion.picture import Fused, fuse

__all__ = ["Fused", "fuse"]
