"""The safety filter: the last stage, through which every command passes. It knows no tasks.

`node` decides whether to obey the set-point or to fly a response of its own, `contingency` flies those, and
`steering` turns either into the nearest command whose `rollout` is clear of all that `traffic` and the map
hold.
"""
