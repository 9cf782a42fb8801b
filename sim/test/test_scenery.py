from covey_sim.scenery import Strip


def test_gaps_may_overlap_come_in_any_order_and_run_past_the_end():
    strip = Strip(points=((0, 0), (1000, 0)), gaps=((900, 1200), (100, 400), (200, 250), (500, 450)))
    assert [line.bounds[::2] for line in strip.seen] == [(0, 100), (400, 450), (500, 900)]
