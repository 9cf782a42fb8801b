# A 720p colour camera on a gimbal. Waves and glare make small objects harder to tell than heat does.
like: thermal
spectrum: colour
width_px: 1280
height_px: 720
field_of_view_deg: 40
half_detection_px: 12
false_alarms_per_frame: 0.3
noise_px: 2
slew_deg_per_s: 90
