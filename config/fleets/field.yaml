# A real fleet of three multirotors. Copy it, and see docs/reference/field.md.
fleet:
  airframe: quad
  camera: thermal
  detector: {kind: thermal}
  aircraft: [{id: 1}, {id: 2}, {id: 3}] # as their MAVLink system ids
objects: {kind: person, count: 1}
mission: {height_m: 50, ceiling_m: 120}
radio: {budget_bytes_per_s: 900}

field:
  key_file: fleet.key
  interface: wlan0
  port: serial:/dev/ttyS0:921600
  video: {source: /dev/video0, latency_s: 0.1}
  machines:
    0: {interface: eth0} # the ground
    3: {video: {source: "rtsp://192.168.144.25:8554/main.264", latency_s: 0.3}}
