# Small craft and ferries, under way or moored.
label: boat
size_m: 10
speed_mps: 4
course_time_s: 200
spell_s: 3600
lifetime_s: 7200
turnover_s: 1200
