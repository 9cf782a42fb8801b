# Five multirotors form up, fly a circuit in four shapes, split in two and merge, in gusts and on a poor radio.
origin: {latitude_deg: 52.05, longitude_deg: 5.85, height_m: 50}
duration_s: 1500

wind: {speed_mps: 5, from_deg: 250, gust_mps: 1.5}
radio: {loss: 0.2, delay_s: 0.2}

fleet:
  count: 5
  airframe: quad
  camera: thermal
  navigation: {gps_noise_m: 0.02, gps_bias_m: 0.02, height_noise_m: 0.03, height_bias_m: 0.03}  # RTK

objects: {kind: person, count: 6, moving_share: 0.3}

mission:
  size_m: [700, 500]
  ceiling_m: 250  # above the usual 120 m, so that a larger fleet fits too
  search_area: false
  orbit_finds: false
  tasks:
    - kind: formation
      name: circuit
      points: [[-250, -180], [280, -180], [280, 180], [0, 180], [-280, 180], [-280, -20], [-280, -180]]
      formation:
        shape: wedge
        most_in_row: 10
        changes:
          - {at: 2, shape: line}
          - {at: 3, shape: column, groups: 2}
          - {at: 4, groups: 1}
          - {at: 5, shape: circle}
          - {at: 6, hold_s: 10}
