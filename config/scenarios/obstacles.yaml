# Three multirotors search among masts and balloons that are on no map. Some move, and some appear late.
origin: {latitude_deg: 53.55, longitude_deg: 9.95, height_m: 5}
duration_s: 900

wind: {speed_mps: 5, from_deg: 270, gust_mps: 1}
obstacles: {static: 20, moving: 3, pop_up: 6, radius_m: 10}

fleet: {count: 3, airframe: quad, camera: thermal}
objects: {kind: person, count: 6, moving_share: 0.3}

mission:
  size_m: [800, 600]
  keep_outs:
    - {points: [[-150, -40], [20, -40], [20, 90], [-60, 90], [-60, 30], [-150, 30]]}
