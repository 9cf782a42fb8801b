"""Every topic and service. Names are relative to a machine's namespace, such as /uav1 or /ground."""

from typing import Any

from uav_core import messages as m
from uav_core.component import Service, Topic

# From drivers, or the simulator in their place.
TERRAIN = Topic("terrain", m.Raster, latched=True)
TELEMETRY = Topic("telemetry", m.Telemetry)
DETECTIONS = Topic("detections", m.Detections)
RANGE_SCAN = Topic("range_scan", m.RangeScan)
RADIO_IN = Topic("radio_in", m.Packets)
FROM_DRIVERS = (TERRAIN, TELEMETRY, DETECTIONS, RANGE_SCAN, RADIO_IN)

# To drivers.
COMMAND = Topic("command", m.FlightCommand)
GIMBAL_COMMAND = Topic("gimbal_command", m.GimbalCommand)
ATTENTION = Topic("attention", m.Attention)
RADIO_OUT = Topic("radio_out", m.Packets)
LOGGING = Topic("logging", m.Logging, latched=True)

# Between the autopilot's component, its port and the rest.
MAVLINK_IN = Topic("mavlink_in", m.Packets, logged=False)
MAVLINK_OUT = Topic("mavlink_out", m.Packets, logged=False)
AUTOPILOT_STATUS = Topic("autopilot_status", m.AutopilotStatus)

# A machine's own state, which its link shares.
POSE = Topic("pose", m.Pose)
GOAL = Topic("goal", m.Goal)
SAFETY_STATUS = Topic("safety_status", m.SafetyStatus)
LOCAL_TRACKS = Topic("local_tracks", m.Tracks)
COVERAGE = Topic("coverage", m.Coverage)
SIGHTINGS = Topic("sightings", m.Sightings, latched=True)
PROGRESS = Topic("progress", m.Progress, latched=True)
BIDS = Topic("bids", m.Bids, latched=True)
RECEIPT = Topic("receipt", m.Receipt, latched=True)
LOOKS = Topic("looks", m.Looks)
LOOK_REQUEST = Topic("look_request", m.LookRequest)
TALLIES = Topic("tallies", m.Tallies, latched=True)
FORMATION_STATE = Topic("formation_state", m.FormationState)
LINEUP = Topic("lineup", m.Lineup)
HEALTH = Topic("health", m.Health)
BULLETIN = Topic("bulletin", m.Bulletin)
READINESS = Topic("readiness", m.Readiness, latched=True)
GAZE = Topic("gaze", m.Gaze)
TOLD_RULINGS = Topic("told_rulings", m.Rulings, latched=True)
ORDERED_CONTROLS = Topic("ordered_controls", m.Controls, latched=True)
TOLD_REPORT = Topic("told_report", m.Report)
ORDERED_MISSION = Topic("ordered_mission", m.Mission, latched=True)
ORDERED_COMMANDS = Topic("ordered_commands", m.Commands, latched=True)

# What the link has heard. It follows from radio_in, so only what the operator sees is logged.
MISSION = Topic("mission", m.Mission, latched=True)
COMMANDS = Topic("commands", m.Commands, latched=True)
CONTROLS = Topic("controls", m.Controls, latched=True)
RULINGS = Topic("rulings", m.Rulings)
PEER_HEALTH = Topic("peer_health", m.Health)
PEER_BULLETIN = Topic("peer_bulletin", m.Bulletin)
PEER_READINESS = Topic("peer_readiness", m.Readiness)
PEER_GAZE = Topic("peer_gaze", m.Gaze)
REPORT = Topic("report", m.Report)
NEIGHBOURS = Topic("neighbours", m.Neighbours, logged=False)
PEER_TRACKS = Topic("peer_tracks", m.Tracks, logged=False)
PEER_COVERAGE = Topic("peer_coverage", m.Coverage, logged=False)
PEER_SIGHTINGS = Topic("peer_sightings", m.Sightings, logged=False)
PEER_PROGRESS = Topic("peer_progress", m.Progress, logged=False)
PEER_BIDS = Topic("peer_bids", m.Bids, logged=False)
PEER_RECEIPT = Topic("peer_receipt", m.Receipt, logged=False)
PEER_LOOKS = Topic("peer_looks", m.Looks, logged=False)
PEER_LOOK_REQUEST = Topic("peer_look_request", m.LookRequest, logged=False)
PEER_TALLIES = Topic("peer_tallies", m.Tallies, logged=False)
PEER_COPIES = Topic("peer_copies", m.Copies, logged=False)
PEER_LINEUP = Topic("peer_lineup", m.Lineup, logged=False)
LINK_STATUS = Topic("link_status", m.LinkStatus)

# Within a machine.
SCAN = Topic("scan", m.Scan)
FUSED_TRACKS = Topic("fused_tracks", m.Tracks, logged=False)
SEARCH_MAP = Topic("search_map", m.Unfound, logged=False)
BELIEVED_TRACKS = Topic("believed_tracks", m.Tracks, logged=False)
BELIEVED_MAP = Topic("believed_map", m.Unfound, logged=False)
LOOK_REASON = Topic("look_reason", m.LookReason)
MOTION_HINTS = Topic("motion_hints", m.MotionHints)
FINDS = Topic("finds", m.Finds, latched=True)
OBSTACLES = Topic("obstacles", m.Obstacles)
WAY_HOME = Topic("way_home", m.WayHome, latched=True)
BRIEF = Topic("brief", m.Brief, latched=True)
STATION = Topic("station", m.Station)
DEMAND = Topic("demand", m.Demand)
SETPOINT = Topic("setpoint", m.Setpoint)

# For the operator.
FLEET = Topic("fleet", m.Neighbours)
PICTURE = Topic("picture", m.Tracks)
PICTURE_MAP = Topic("picture_map", m.Unfound)
CREDENCES = Topic("credences", m.Credences)
LAYER_STATE = Topic("layer_state", m.LayerState)
ZONE_EVENTS = Topic("zone_events", m.ZoneEvents)
FLOWS = Topic("flows", m.Flows, latched=True)
MISSION_STATUS = Topic("mission_status", m.MissionStatus)
COMMAND_STATUS = Topic("command_status", m.CommandStatus, latched=True)
ALERT = Topic("alert", m.Alert)
ALARMS = Topic("alarms", m.Alarms, latched=True)
SUBMIT_MISSION = Service("submit_mission", "SubmitMission", m.Mission, m.Verdict)
SEND_COMMAND = Service("send_command", "SendCommand", m.OperatorCommand, m.Verdict)
SUBMIT_REPORT = Service("submit_report", "SubmitReport", m.Report, m.Reading)
JUDGE_FIND = Service("judge_find", "JudgeFind", m.Judgement, m.Verdict)
ADJUST = Service("adjust", "Adjust", m.Adjustment, m.Verdict)
SERVICES: tuple[Service[Any, Any], ...] = (SUBMIT_MISSION, SEND_COMMAND, SUBMIT_REPORT, JUDGE_FIND, ADJUST)
CALLS = {each: Topic(each.name, each.request) for each in SERVICES}  # as a log holds requests

# The simulator's own.
TRUTH = Topic("truth", m.Truth)
RESTART = Topic("restart", m.Restart)
STEP_ACK = Topic("/step_ack", m.StepAck, logged=False)
