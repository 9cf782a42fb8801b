"""Which track made which detection.

A rule takes the gated pairs, their likelihood ratios, each track's weight for making no detection and the
number of detections, and gives `Marginals`.
"""
