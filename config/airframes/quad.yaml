# A 2 kg quadrotor.
kind: multirotor
cruise_speed_mps: 10
climb_mps: 3
max_bank_deg: 20
lag_s: 0.6
endurance_s: 1800
max_wind_mps: 8
