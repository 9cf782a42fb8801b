"""Roads, canals and runways, found in frames so that a `line` task flies the real thing."""
