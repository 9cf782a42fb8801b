"""Allocation with no centre: the consensus bundle `auction`, and the `nearest` free task as its baseline.

`bidders` says who can take work and from when, `costs` what it would take them, `schedule` finds good routes
for those costs, and `claims` settles who holds what.
"""
