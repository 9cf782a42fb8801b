"""From telemetry and pixels to positions on the ground."""
