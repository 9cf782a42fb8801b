# What `covey console` flies unless it is given another file: four multirotors, looking for one person.
wind: {speed_mps: 4, from_deg: 250, gust_mps: 1}
radio: {loss: 0.1, delay_s: 0.1, range_m: 5000}
fleet: {count: 4, airframe: quad, camera: thermal, swap_s: 90}
objects: {kind: person, count: 1, moving_share: 0.3}
mission: {height_m: 50, ceiling_m: 120}
