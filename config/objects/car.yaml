# Cars on an open road.
label: car
size_m: 3
speed_mps: 18
course_time_s: 60
spell_s: 600
lifetime_s: 300
turnover_s: 120
