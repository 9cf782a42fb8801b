"""An experiment's page: paired differences with their intervals, and the runs that deserve a look."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from string import Template

import numpy as np

from covey.experiments.comparing import Comparison, Estimate
from covey.experiments.design import MORE_IS_BETTER, Design, Run, Setting
from covey.experiments.flying import Row
from covey.results.pages import PAGE

MOST_DOTS, MOST_TROUBLES = 300, 100


def figure(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return "?"
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"


def in_words(estimate: Estimate | None, sign: str = "") -> str:
    return (
        f"{figure(estimate.mean, sign)} ± {figure(estimate.margin)}"
        if estimate and len(estimate.values)
        else ""
    )


def label(design: Design, setting: Setting) -> str:
    swept = (f"{key}={value}" for key, value in zip(design.experiment.sweep, setting.swept, strict=True))
    return ", ".join([setting.variant, *swept])


def trouble_with(row: Row) -> str:
    if row.get("failure"):
        return f"{row['status'].capitalize()}: {row['failure']}"
    if row.get("fence_breaches"):
        return "An aircraft breached the fence."
    closest_m = row.get("min_separation_m")
    return (
        f"Two aircraft came within {closest_m} m."
        if closest_m is not None and closest_m < row["separation_limit_m"]
        else ""
    )


def tally(design: Design, rows: dict[str, Row]) -> str:
    counts = Counter(rows.get(run.key, {}).get("status", "not run") for run in design.runs)
    return (
        f"{counts.total():,} runs: "
        + ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        + "."
    )


def experiment_page(design: Design, rows: dict[str, Row], comparisons: Sequence[Comparison]) -> str:
    def command(run: Run) -> str:
        return f"<code>{escape(design.command(run))}</code>"

    troubles = [
        [escape(label(design, run.setting)), str(run.seed), escape(trouble), command(run)]
        for run in design.runs
        if (trouble := trouble_with(rows.get(run.key, {})))
    ]
    title = f"Runs that went wrong: {len(troubles):,}" + f", of which the first {MOST_TROUBLES}" * (
        len(troubles) > MOST_TROUBLES
    )
    cards = [_card(title, ["Setting", "Seed", "What", "To fly it again"], troubles[:MOST_TROUBLES])] * bool(
        troubles
    )
    for score, group in groupby(comparisons, lambda each: each.score):
        alike = list(group)
        reach = max((_reach(each.difference) for each in alike if each.difference), default=0)
        cards.append(
            _card(
                f"{score} <small>{'more' if score in MORE_IS_BETTER else 'less'} is better</small>",
                [
                    "Setting",
                    "Mean",
                    "Paired difference",
                    "Pairs",
                    "Verdict",
                    f"Each seed, from -{figure(reach)} to +{figure(reach)}",
                ],
                [_line(design, each, reach or 1.0) for each in alike],
            )
        )
    first = design.experiment.scores[0]
    worst = [
        [
            escape(label(design, run.setting)),
            str(run.seed),
            figure(value, "+" * bool(each.difference)),
            command(run),
        ]
        for each in comparisons
        if each.score == first
        for run, value in each.worst
    ]
    cards.append(
        _card(
            f"Worst seeds <small>by {first}, or its difference</small>",
            ["Setting", "Seed", "", "To fly it again"],
            worst,
        )
    )
    return Template((PAGE / "experiment.html").read_text("utf-8")).substitute(
        title=escape(design.name),
        style=(PAGE / "report.css").read_text("utf-8"),
        tally=tally(design, rows),
        cards="\n".join(cards),
    )


def _line(design: Design, each: Comparison, reach: float) -> list[str]:
    difference = each.difference
    return [
        escape(label(design, each.setting)),
        in_words(each.own),
        in_words(difference, "+"),
        str(len(difference.values)) if difference else "",
        f'<span class="{each.verdict}">{each.verdict}</span>',
        _dots(difference, reach) if difference and len(difference.values) else "",
    ]


def _reach(difference: Estimate) -> float:
    """From zero, of its seeds and its interval."""
    interval = np.nan_to_num(abs(difference.mean) + difference.margin)
    return float(np.abs(difference.values).max(initial=interval))


def _dots(difference: Estimate, reach: float) -> str:
    def x(value: float) -> str:
        return f"{150 + 145 * value / reach:.1f}"

    mean, margin = difference.mean, np.nan_to_num(difference.margin)
    dots = (
        f'<circle cx="{x(value)}" cy="{4 + row * 7 % 13}" r="2"/>'
        for row, value in enumerate(difference.values[:MOST_DOTS])
    )
    bar = f'<path d="M{x(mean - margin)} 22H{x(mean + margin)}M{x(mean)} 18v8"/>'
    zero = '<path class="zero" d="M150 0v28"/>'
    return f'<svg viewBox="0 0 300 28" width="300" height="28">{zero}{"".join(dots)}{bar}</svg>'


def _card(title: str, headings: Iterable[str], lines: Iterable[Iterable[str]]) -> str:
    head = "".join(f"<th>{each}</th>" for each in headings)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in line) + "</tr>" for line in lines)
    return f'<section class="card"><h2>{title}</h2><table><tr>{head}</tr>{body}</table></section>'
