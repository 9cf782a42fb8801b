"""A real ground station: `python -m covey.field.ground RUN`. The console starts it, and it ends with that."""

import json
import sys
import threading
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty
from typing import Any

from covey.console.picture import Briefing
from covey.field import sites
from covey.field.fleet import read_real_fleet
from covey.field.host import Host
from covey.field.inspection import Inspection
from covey.field.keeping import Keeping
from covey.field.memory import Memory, restored, usual_state
from covey.field.orders import ORDERS_FILE, Orders
from covey.field.recorder import Recorder
from covey.field.roll_call import LISTEN_S, RollCall
from covey.results.flight_log import metadata_of
from covey.results.stored import load, save
from covey.runners.gateway import SERVICES, Feed
from covey.runners.parameters import params_for
from covey.runners.supervisor import missing_ros
from covey.scenario.relief import Viewing
from covey.wiring import GROUND_PROCESSES, components_in, namespace_of
from uav_core import topics
from uav_core.clock import Clock
from uav_core.component import Service, Topic, to_ns
from uav_core.errors import InputError
from uav_core.identity import GROUND_ID
from uav_core.messages import Alert, Mission, Packets, Raster, Report

NEWS_PERIOD_S, CONSOLE_PATIENCE_S = 0.2, 60.0
FIRST_MAP_NS = to_ns(3.0)  # after the launch or our own start, by when the report desk has a belief


class Ground:
    def __init__(self, run: Path) -> None:
        self._run, self._clock = run, Clock()
        self._orders = orders = load(run / ORDERS_FILE, Orders)
        self._fleet = fleet = read_real_fleet(Path(orders.fleet))
        self._memory, self._roll_call = Memory(usual_state(), GROUND_ID), RollCall(fleet.key(), self._clock)
        self._early: deque[bytes] | None = deque(maxlen=100)
        self._carrier = fleet.carrier(GROUND_ID, self._hear_packet)
        self._terrain, planned = restored(Raster, orders.terrain), restored(Mission, orders.mission)
        equipment = fleet.scenario.fleet.airframe, Viewing.of(json.loads(orders.scenario))
        self._briefing = Briefing(orders.name, orders.origin, *equipment, self._terrain, planned)
        self._site, self._is_site_sent = sites.site_of(orders.origin, self._terrain), False
        self._inspection = Inspection(
            fleet.aircraft, sites.checksum(self._site), fleet.checksum, self._roll_call
        )
        self._reports_due_ns: int | None = None

    def run(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._carrier.close)
            self._host = host = self._listen()
            stack.enter_context(Keeping(host, self._run))
            self._recorder = stack.enter_context(self._new_recorder())
            self._feed = Feed(self._briefing, self._run)
            stack.callback(self._feed.close)
            host.on_output += [self._hear, self._inspection.hear, self._recorder, self._feed.hear]
            host.on_input.append(self._recorder)
            host.chores += [self._carrier.keep_up, self._inspect, self._tell_reports]
            if not missing_ros():
                stack.enter_context(_ros_nodes(host))
            host.take(topics.TERRAIN, self._terrain)
            # Mission control must know who is flying before it takes a mission.
            early, self._early = list(self._early or ()), None
            for data in early:
                host.take(topics.RADIO_IN, Packets.of([data]))
            threading.Thread(target=self._attend, daemon=True).start()
            host.stop_at_signals()
            host.run()

    def _listen(self) -> Host:
        """The fleet may know a higher boot than ours, from another laptop."""
        until_s = time.monotonic() + LISTEN_S
        self._carrier.keep_up()
        if self._carrier.trouble:
            raise InputError(self._carrier.trouble)
        kinds = components_in(*GROUND_PROCESSES)
        time.sleep(max(until_s - time.monotonic(), 0))
        boot = self._memory.next_boot(above=self._roll_call.boots.get(GROUND_ID, 0)).boot
        fleet = self._fleet
        own = fleet.own_parameters(GROUND_ID, boot) | {"key": fleet.key()}
        built = [kind(params_for(kind, fleet.scenario, self._orders.origin, own)) for kind in kinds]
        return Host(built, self._clock)

    def _new_recorder(self) -> Recorder:
        log, orders = self._run / "flight.mcap", self._orders
        if log.exists():
            log.rename(next(path for n in count(1) if not (path := log.with_stem(f"earlier-{n}")).exists()))
        metadata = metadata_of(orders.name, "field", orders.origin, self._fleet.scenario)
        return Recorder(log, namespace_of(GROUND_ID), metadata | {"scenario": orders.scenario}, self._clock)

    def _hear_packet(self, data: bytes) -> None:
        self._roll_call.hear(data)
        if (early := self._early) is not None:
            early.append(data)
        else:
            self._host.feed(topics.RADIO_IN, Packets.of([data]))

    def _hear(self, topic: Topic[Any], message: Any) -> None:
        if topic is topics.RADIO_OUT:
            for packet in message.split():
                self._carrier.send(packet)
        elif topic is topics.ORDERED_MISSION and not message.standby:
            self._reports_due_ns = self._reports_due_ns or self._clock() + FIRST_MAP_NS

    def _inspect(self) -> None:
        if self._inspection.is_site_wanted() and not self._is_site_sent:
            self._is_site_sent = True
            self._host.take(topics.ORDERED_SITE, replace(self._site, stamp_ns=self._clock()))
        self._feed.checks = self._inspection.checks(self._carrier.trouble)
        for text in self._inspection.news(self._feed.checks):
            self._alert(text)

    def _tell_reports(self) -> None:
        orders = self._orders
        if orders.untold_reports and self._reports_due_ns and self._clock() >= self._reports_due_ns:
            for each in orders.untold_reports:
                if not (reading := self._call(topics.SUBMIT_REPORT, restored(Report, each))).accepted:
                    self._alert(f"A team's track was left out: {reading.problems}")
            orders.untold_reports = []
            save(self._run / ORDERS_FILE, orders)

    def _alert(self, text: str) -> None:
        for tap in (self._recorder, self._feed.hear):
            tap(topics.ALERT, Alert(self._clock(), text))

    def _call[M, R](self, service: Service[M, R], request: M) -> R:
        self._recorder(topics.CALLS[service], request)
        return self._host.call(service, request, self._clock())

    def _attend(self) -> None:
        """Carry out the console's requests, and keep it told."""
        feed, host = self._feed, self._host
        try:
            while feed.alone_s < CONSOLE_PATIENCE_S:
                feed.tell(host.do(self._clock))  # so that the console sees it if the host hangs
                try:
                    request = feed.requests.get(timeout=NEWS_PERIOD_S)
                except Empty:
                    continue
                if request.name not in SERVICES:
                    return
                feed.reply(request, host.do(partial(self._call, SERVICES[request.name], request.content)))
        finally:
            host.stopping = True


def _ros_nodes(host: Host) -> Any:
    from covey.field.ros_edge import RosEdge, join_ros
    from covey.runners.ros_view import ViewNode

    join_ros(GROUND_ID)
    return RosEdge(host, "station", ()).spinning([ViewNode(host.clock)])


if __name__ == "__main__":
    try:
        Ground(Path(sys.argv[1])).run()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
