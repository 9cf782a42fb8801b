"""Photos, video, calibrations, flight logs and chips, as cameras and autopilots write them."""
