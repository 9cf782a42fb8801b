# A hundred multirotors sweep six square kilometres. They share levels, and one 1 Mbit/s channel.
origin: {latitude_deg: 57.1, longitude_deg: -3.6, height_m: 600}
duration_s: 900

wind: {speed_mps: 4, from_deg: 240, gust_mps: 1}
radio: {loss: 0.1, delay_s: 0.1, range_m: 6000}

fleet: {count: 100, airframe: quad, camera: thermal}
objects: {kind: person, count: 30, moving_share: 0.3}

mission:
  size_m: [3000, 2000]
  height_m: 50
  ceiling_m: 250  # above the usual 120 m: so many aircraft need their own airspace
  orbit_finds: false

search: {pattern: likeliest, lane_spacing_m: 100}
