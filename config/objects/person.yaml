# Someone on foot and in no hurry, who may lie still for a long time.
label: person
size_m: 1
hidden_share: 0.1
speed_mps: 0.7
course_time_s: 30
spell_s: 900
lifetime_s: 14400
turnover_s: 3600
