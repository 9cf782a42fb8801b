# What `covey plan` assumes beside its file.
fleet: {count: 1, airframe: quad, camera: thermal}
objects: {kind: person, count: 0}
mission: {height_m: 50, ceiling_m: 120, orbit_finds: false}
search: {pattern: likeliest}
