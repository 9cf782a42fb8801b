# Four multirotors patrol a reserve's boundary twice and survey its river, round a no-fly zone, on a poor radio.
# A ranger's call then adds an urgent orbit, and one aircraft restarts in flight.
origin: {latitude_deg: -1.37, longitude_deg: 36.86, height_m: 1650}
duration_s: 1200

terrain: {relief_m: 10, wavelength_m: 800}
wind: {speed_mps: 5, from_deg: 100, gust_mps: 1}
radio: {loss: 0.3, delay_s: 0.3}

fleet: {count: 4, airframe: quad, camera: thermal}
objects: {kind: person, count: 6, moving_share: 0.5}

mission:
  size_m: [900, 600]
  search_area: false
  keep_outs:
    - {points: [[120, 60]], radius_m: 70}
  tasks:
    - &boundary
      {kind: patrol, name: boundary, laps: 2, points: [[-450, -300], [450, -300], [450, 300], [-450, 300], [-450, -300]]}
    - &river
      {kind: corridor, name: river, width_m: 200, points: [[-420, -120], [-150, -20], [60, -140], [420, -90]]}
    - &gate {kind: visit, name: north gate, points: [[200, 230]], priority: 1, latest_s: 240}

events:
  - at_s: 120
    do: change
    tasks: [*boundary, *river, *gate, {kind: orbit, name: ranger's call, points: [[-200, 150]], priority: 3}]
  - {at_s: 180, do: reboot, aircraft: [1]}
