# Two fixed-wings fly five kilometres of road to and fro, and measure the speed and flow on each section.
origin: {latitude_deg: 52.62, longitude_deg: 5.43, height_m: 0}
duration_s: 1200

wind: {speed_mps: 5, from_deg: 220, gust_mps: 1}
radio: {loss: 0.1, delay_s: 0.1, range_m: 6000}

fleet:
  count: 2
  airframe: plane
  camera: daylight

objects: {kind: car, flow_per_h: 360}

mission:
  height_m: 120
  ceiling_m: 200  # above the usual 120 m: the second aircraft needs its own level
  search_area: false
  survey_roads: true
  orbit_finds: false
  places:
    - {name: bridge, kind: count_line, points: [[-700, -430], [-700, -310]]}
    - name: high road
      kind: road
      width_m: 8
      points: [
        [-2250, -131], [-2150, -168], [-2050, -205], [-1950, -241], [-1850, -274], [-1750, -306], [-1650, -334],
        [-1550, -358], [-1450, -378], [-1350, -394], [-1250, -404], [-1150, -409], [-1050, -409], [-950, -404],
        [-850, -394], [-750, -378], [-650, -358], [-550, -334], [-450, -306], [-350, -275], [-250, -241],
        [-150, -205], [-50, -169], [50, -131], [150, -95], [250, -59], [350, -25], [450, 6],
        [550, 34], [650, 61], [750, 97], [850, 180], [950, 318], [1050, 391], [1150, 406],
        [1250, 404], [1350, 393], [1450, 378], [1550, 358], [1650, 334], [1750, 306], [1850, 274],
        [1950, 241], [2050, 205], [2150, 168], [2250, 131]]

search: {repeat: true}
pointing: {policy: gospa, cutoff_m: 25}
