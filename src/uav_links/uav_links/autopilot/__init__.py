"""MAVLink to ArduCopter, ArduPlane and PX4.

`node` is the component and `port` its driver. `wire` frames messages and runs the exchanges that wait for an
answer. `vehicle` holds what has been heard, `helm` who may fly, and `ardupilot` and `px4`
how each `flavour` of autopilot is flown.
"""
