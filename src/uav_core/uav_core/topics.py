"""Every topic and service. Names are relative to a machine's namespace, such as /uav1 or /ground."""

from uav_core import messages as m
from uav_core.component import Service, Topic
from uav_core.messages.imagery import Image

# From drivers, or the simulator in their place.
TERRAIN = Topic("terrain", m.Raster, latched=True)
TELEMETRY = Topic("telemetry", m.Telemetry)
DETECTIONS = Topic("detections", m.Detections)
IMAGE = Topic("image", Image, logged=False)
RANGE_SCAN = Topic("range_scan", m.RangeScan)
RADIO_IN = Topic("radio_in", m.Packets)
FROM_DRIVERS = (TERRAIN, TELEMETRY, DETECTIONS, RANGE_SCAN, RADIO_IN)

# To drivers.
COMMAND = Topic("command", m.FlightCommand)
GIMBAL_COMMAND = Topic("gimbal_command", m.GimbalCommand)
RADIO_OUT = Topic("radio_out", m.Packets)

# A machine's own state, which its link shares.
POSE = Topic("pose", m.Pose)
GOAL = Topic("goal", m.Goal)
SAFETY_STATUS = Topic("safety_status", m.SafetyStatus)
LOCAL_TRACKS = Topic("local_tracks", m.Tracks)
COVERAGE = Topic("coverage", m.Coverage)
SIGHTINGS = Topic("sightings", m.Sightings, latched=True)
THUMBNAIL = Topic("thumbnail", m.Thumbnail)
PROGRESS = Topic("progress", m.Progress, latched=True)
ORDERED_MISSION = Topic("ordered_mission", m.Mission, latched=True)

# What the link has heard. These follow from radio_in, so logging them would only repeat it.
MISSION = Topic("mission", m.Mission, latched=True)
NEIGHBOURS = Topic("neighbours", m.Neighbours, logged=False)
PEER_TRACKS = Topic("peer_tracks", m.Tracks, logged=False)
PEER_COVERAGE = Topic("peer_coverage", m.Coverage, logged=False)
PEER_SIGHTINGS = Topic("peer_sightings", m.Sightings, logged=False)
PEER_PROGRESS = Topic("peer_progress", m.Progress, logged=False)
PEER_THUMBNAIL = Topic("peer_thumbnail", m.Thumbnail)
LINK_STATUS = Topic("link_status", m.LinkStatus)

# Within a machine.
SCAN = Topic("scan", m.Scan)
FUSED_TRACKS = Topic("fused_tracks", m.Tracks, logged=False)
SEARCH_MAP = Topic("search_map", m.Raster, logged=False)
FINDS = Topic("finds", m.Finds, latched=True)
OBSTACLES = Topic("obstacles", m.Obstacles)
ROUTES = Topic("routes", m.Routes)
SEEN_LINE = Topic("seen_line", m.SeenLine)
SETPOINT = Topic("setpoint", m.FlightCommand)

# For the operator.
PICTURE = Topic("picture", m.Tracks)
PICTURE_MAP = Topic("picture_map", m.Raster)
MISSION_STATUS = Topic("mission_status", m.MissionStatus)
SUBMIT_MISSION = Service("submit_mission", "SubmitMission", m.Mission, m.Verdict)

# The simulator's own.
TRUTH = Topic("truth", m.Truth)
STEP_ACK = Topic("/step_ack", m.StepAck, logged=False)
