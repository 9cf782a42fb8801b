"""Tasks, decentralised allocation, finds and the mission-control node."""
