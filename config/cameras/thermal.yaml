# A 640 x 512 thermal core on a gimbal.
width_px: 640
height_px: 512
field_of_view_deg: 32
period_s: 0.4
delay_s: 0.2
detection_probability: 0.9
half_detection_px: 6
false_alarms_per_frame: 0.2
noise_px: 1.5
min_depression_deg: 20
slew_deg_per_s: 120
