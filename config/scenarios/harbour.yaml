# Three fixed-wings keep watch over forty boats, more than their cameras can hold at once.
origin: {latitude_deg: 50.77, longitude_deg: -1.13, height_m: 0}
duration_s: 1800

wind: {speed_mps: 6, from_deg: 225, gust_mps: 1}
radio: {loss: 0.1, delay_s: 0.1, range_m: 6000}

fleet:
  count: 3
  airframe: plane
  camera: daylight

objects:
  kind: boat
  count: 40
  moving_share: 0.4

mission:
  size_m: [4000, 4000]
  height_m: 280
  ceiling_m: 450  # above the usual 120 m: such a watch needs its own airspace
  orbit_finds: false

search: {pattern: adaptive, repeat: true}
pointing: {policy: gospa, cutoff_m: 100, sweep_deg: 170, sweep_s: 14}  # the last two tune the baseline
