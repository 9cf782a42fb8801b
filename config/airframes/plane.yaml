# A hand-launched electric fixed-wing.
kind: fixed_wing
cruise_speed_mps: 22
climb_mps: 4
max_bank_deg: 40
lag_s: 0.5
airspeed_range: 0.2
endurance_s: 7200
max_wind_mps: 8
