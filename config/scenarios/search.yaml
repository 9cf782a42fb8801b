# Four multirotors search a hillside for a party of ten who have scattered, three of them still walking.
origin: {latitude_deg: 54.45, longitude_deg: -3.2, height_m: 350}
duration_s: 1200

terrain: {relief_m: 20, wavelength_m: 600}
wind: {speed_mps: 4, from_deg: 250, gust_mps: 1}
radio: {loss: 0.1, delay_s: 0.1, range_m: 3000}

fleet:
  count: 4
  airframe: quad
  camera: thermal

objects:
  kind: person
  count: 10
  moving_share: 0.3

mission:
  size_m: [1000, 700]
  height_m: 50
  ceiling_m: 120
  orbit_finds: true

search:
  pattern: adaptive
  prior: {last_known: [150, 80], distances_m: [120, 190, 270, 400]}
pointing: {policy: gospa, cutoff_m: 25}
