"""The plot of a corpus replay: each engine's mean and p99, between masks and to the first."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from .engines import COLD
from .report import Times, figure

OURS, PEERS = "#0b62c4", "#59636e"
PANELS = {"mask": "Time between masks", "first mask": "Time to first mask"}


def duration(micros: float, digits: bool = True) -> str:
    scale, unit = (1e6, "s") if micros >= 1e6 else (1e3, "ms") if micros >= 1e3 else (1, "µs")
    return f"{figure(micros / scale) if digits else f'{micros / scale:g}'} {unit}"


def draw(times: dict[str, Times], path: Path) -> None:
    # A fixed salt and no date, so that the file changes only where the figures do.
    matplotlib.rcParams.update({"svg.hashsalt": "peers", "font.size": 10})
    page = Figure(figsize=(11, 3.9))
    page.set_layout_engine("constrained", w_pad=0.12, h_pad=0.1)
    panels = page.subplots(1, 2, sharey=True)
    for axes, (statistic, title) in zip(panels, PANELS.items(), strict=True):
        for line, (name, its) in enumerate(times.items()):
            colour = OURS if name.startswith(COLD) else PEERS
            mean, tail = its[f"{statistic} mean"], its[f"{statistic} p99"]
            axes.plot([mean, tail], [line, line], color=colour, alpha=0.4, linewidth=2)
            axes.plot(mean, line, "o", color=colour)
            axes.plot(tail, line, "o", color=colour, markerfacecolor="white")
            for value, offset, side in [
                (min(mean, tail), -7, "right"),
                (max(mean, tail), 7, "left"),
            ]:
                axes.annotate(
                    duration(value),
                    (value, line),
                    (offset, 0),
                    textcoords="offset points",
                    ha=side,
                    va="center",
                    color=colour,
                    fontsize=9,
                )
        axes.set_xscale("log")
        axes.margins(x=0.24, y=0.12)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: duration(value, False)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(axis="x", color="#e6e9ed")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(title, fontweight="bold")
    panels[0].set_yticks(range(len(times)), [name.replace("`", "") for name in times])
    panels[0].invert_yaxis()
    marks = [
        Line2D([], [], linestyle="", marker="o", color=PEERS, markerfacecolor=face, label=label)
        for face, label in [(PEERS, "mean"), ("white", "99th percentile")]
    ]
    note = Line2D([], [], linestyle="", label="Logarithmic scales; further left is faster")
    page.legend(handles=[*marks, note], loc="outside lower center", ncols=3, frameon=False)
    page.savefig(path, metadata={"Date": None, "Creator": None})
