"""Statistics, Markdown tables, and the marked sections of the pages that show them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .replay import Outcome, Run

TARGET_COLUMNS = ["Target", "Needed", "Measured", "Result"]


@dataclass
class Times:
    """In microseconds, by the statistic's name. Those of no cases are NaN, which meets no target."""

    cases: int
    figures: dict[str, float]

    @classmethod
    def of(cls, run: Run, names: list[str]) -> "Times":
        steps = np.concatenate([[], *(run[name].steps for name in names)]) / 1e3
        firsts = np.array([it for name in names if (it := run[name].first_mask)]) / 1e3
        figures = {}
        for label, times in [("mask", steps), ("first mask", firsts)]:
            times = times if len(times) else np.array([math.nan])
            figures[f"{label} mean"] = float(times.mean())
            for share in [50, 99, 99.9]:
                quantile = np.percentile(times, share, method="inverted_cdf")
                figures[f"{label} p{share}"] = float(quantile)
        return cls(len(names), figures)

    def __getitem__(self, statistic: str) -> float:
        return self.figures[statistic]


def all_right(*runs: Run, prefix: str = "") -> list[str]:
    """The cases that every run passes."""
    return [
        name
        for name in runs[0]
        if name.startswith(prefix)
        and all(name in run and run[name].outcome is Outcome.PASSES for run in runs)
    ]


def figure(value: float) -> str:
    """Three significant digits, or two decimals."""
    if not math.isfinite(value):
        return "none"
    decimals = 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{float(f'{value:.3g}'):,.{decimals}f}"


def ratio(value: float) -> str:
    return figure(value) + "\N{MULTIPLICATION SIGN}"


def rows(cells: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def table(columns: list[str], cells: Iterable[list[str]]) -> str:
    return f"\n{rows([columns])}|---|{'--:|' * (len(columns) - 1)}\n{rows(cells)}"


def target(name: str, needed: str, measured: str, is_met: bool) -> list[str]:
    return [name, needed, measured, "met" if is_met else "**missed**"]


def at_least(name: str, needed: float, *ratios: float) -> list[str]:
    is_met = all(value >= needed for value in ratios)
    shown = ", ".join(map(ratio, ratios))
    return target(name, f"≥ {needed}\N{MULTIPLICATION SIGN}", shown, is_met)


def under(name: str, bound: float, measured: float, unit: str) -> list[str]:
    return target(name, f"< {bound}{unit}", figure(measured) + unit, measured < bound)


def rewrite(page: Path, section: str, content: str) -> None:
    """Replaces what stands between `<!-- section -->` and `<!-- /section -->`."""
    start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
    text, count = re.subn(
        f"{start}.*?{end}",
        lambda _: f"{start}\n{content.strip()}\n{end}",
        page.read_text("utf-8"),
        flags=re.DOTALL,
    )
    if count != 1:
        raise SystemExit(f"{page} must have one section from {start} to {end}")
    page.write_text(text, "utf-8")
