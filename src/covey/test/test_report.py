import re

import pytest

from covey.runners.lockstep import run_lockstep
from covey.scenario.loading import load_plan

NAME = "<img src=x onerror=alert(1)> $data"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (scenario := folder / f"{NAME}.yaml").write_text(
        "duration_s: 100\nfleet: {count: 2}\nobjects: {count: 3}\nmission: {size_m: [300, 200]}\n"
    )
    return run_lockstep(load_plan(str(scenario)), folder), folder / "report.html"


def test_the_page_is_self_contained_and_a_users_text_stays_text(report):
    page = report[1].read_text()
    assert "<img" not in page and "&lt;img src=x" in page
    assert not re.search(r"""(src|href)=["'](?!data:)|url\(|fetch\(""", page)


def test_the_slider_moves_the_map_and_tables_in_a_browser(report, open_page):
    summary, page = report[0], open_page(report[1])
    assert NAME in page.inner_text("h1") and f"{summary.found} of 3" in page.inner_text("#tiles")
    assert page.locator("#finds tr").count() == 1 + summary.found + summary.false_finds
    pictures = []
    for second, doing in (("0", "waiting"), ("10", "climb")):
        page.fill("#slider", second)
        assert page.inner_text("#fleet").count(doing) == 2
        pictures.append(page.locator("#map").screenshot())
    assert pictures[0] != pictures[1] and page.locator("#plots svg").count() == 6
    page.fill("#slider", "40")
    assert re.search(r"searching|checking new|renewing|held by its task", page.inner_text("#fleet"))


def test_a_formations_page_shows_its_slot_and_consensus_errors(open_page, tmp_path):
    summary = run_lockstep(load_plan("formation", 0, ["fleet.count=2", "duration_s=90"]), tmp_path)
    page = open_page(tmp_path / "report.html")
    assert f"{summary.formation_rms_m:.2f} m" in page.inner_text("#tiles")
    assert re.search(r"Formation errors.*worst slot.*consensus", page.inner_text("#plots"), re.DOTALL)
