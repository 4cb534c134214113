"""The tables and targets of a corpus replay from Python."""

from collections import Counter

from .engines import ANY_ORDER, COLD, GLRMASK, LLGUIDANCE, PREPARED, XGRAMMAR
from .replay import Outcome, Run
from .report import TARGET_COLUMNS, Times, all_right, at_least, figure, ratio, table, target, under

COLUMNS = {
    "mask mean": "Mask mean",
    "mask p50": "p50",
    "mask p99": "p99",
    "mask p99.9": "p99.9",
    "first mask mean": "First mask, mean",
    "first mask p99": "p99",
}
Needs = dict[tuple[str, str], dict[str, int]]  # by our mode and the peer
CORPUS_TARGETS: Needs = {
    (COLD, LLGUIDANCE): {
        "mask mean": 15,
        "mask p99": 10,
        "mask p99.9": 10,
        "first mask mean": 10,
        "first mask p99": 5,
    },
}
SAMPLE_TARGETS: Needs = {
    (COLD, GLRMASK): {"mask mean": 2},
    (PREPARED, GLRMASK): {"mask mean": 3, "mask p99": 2, "mask p99.9": 2, "first mask mean": 10},
}
MODES = {COLD: "Cold", PREPARED: "After `prepare()`"}


def own_times(runs: dict[str, Run]) -> dict[str, Times]:
    """Each engine on the schemas that both it and maskwright get right."""
    return {
        name: Times.of(run, all_right(run, runs[COLD]))
        for name, run in runs.items()
        if name != ANY_ORDER
    }


def speedups(ours: Run, peer: Run) -> dict[str, float]:
    shared = all_right(ours, peer)
    our_times, peer_times = Times.of(ours, shared), Times.of(peer, shared)
    return {statistic: peer_times[statistic] / our_times[statistic] for statistic in COLUMNS}


def outcomes(run: Run) -> Counter[Outcome]:
    return Counter(replay.outcome for replay in run.values())


def label(mode: str, peer: str) -> str:
    return f"{MODES[mode]}, against {peer}"


def times_table(times: dict[str, Times]) -> str:
    return table(
        ["Engine", "Schemas", *COLUMNS.values()],
        (
            [name, f"{its.cases:,}", *(figure(its[statistic]) for statistic in COLUMNS)]
            for name, its in times.items()
        ),
    )


def speed_targets(runs: dict[str, Run], needs: Needs) -> list[list[str]]:
    ratios = {(mode, peer): speedups(runs[mode], runs[peer]) for mode, peer in needs}
    return [
        at_least(f"{label(*pair)}: {statistic}", needed, ratios[pair][statistic])
        for pair, statistics in needs.items()
        for statistic, needed in statistics.items()
    ]


def whole_tables(runs: dict[str, Run]) -> str:
    shared = all_right(*runs.values())
    worst = max(max(replay.steps, default=0) for replay in runs[COLD].values())
    targets = [*speed_targets(runs, CORPUS_TARGETS), under("Worst step", 5, worst / 1e6, " ms")]
    return (
        "Times in µs, on the schemas that both engines get right.\n"
        + times_table({name: Times.of(run, shared) for name, run in runs.items()})
        + table(TARGET_COLUMNS, targets)
    )


def sample_tables(runs: dict[str, Run]) -> str:
    text = (
        "Times in µs. Each engine is timed on the schemas that both it and maskwright get right.\n"
    )
    text += times_table(own_times(runs))

    peers = [name for name in runs if not name.startswith(COLD)]
    pairs = [(COLD, peer) for peer in peers] + [(PREPARED, GLRMASK)]
    ratios = {label(mode, peer): speedups(runs[mode], runs[peer]) for mode, peer in pairs}
    text += table(
        ["Times faster, on the schemas that both get right", *COLUMNS.values()],
        ([name, *map(ratio, its.values())] for name, its in ratios.items()),
    )
    wins = [
        f"{statistic} ({name})"
        for name, its in ratios.items()
        for statistic, value in its.items()
        if value < 1
    ]
    text += f"\nWhere a peer is faster: {'; '.join(wins) or 'in none of these figures'}.\n"

    text += table(
        ["Engine", "Schemas", *(outcome.value for outcome in Outcome)],
        (
            [name, f"{len(run):,}", *(f"{outcomes(run)[outcome]:,}" for outcome in Outcome)]
            for name, run in runs.items()
            if name != PREPARED
        ),
    )

    passes = 100 * outcomes(runs[ANY_ORDER])[Outcome.PASSES] / len(runs[ANY_ORDER])
    unsound = max(outcomes(runs[name])[Outcome.ACCEPTS_INVALID] for name in [COLD, ANY_ORDER])
    targets = [
        *speed_targets(runs, SAMPLE_TARGETS),
        target("Schemas that pass", "≥ 98%", f"{figure(passes)}%", passes >= 98),
        target("Schemas that accept invalid", "0", str(unsound), unsound == 0),
    ]
    return text + table(TARGET_COLUMNS, targets)


def headline(runs: dict[str, Run]) -> str:
    def row(name: str, times: Times) -> list[str]:
        run = runs[ANY_ORDER if name == COLD else name]
        shares = (outcomes(run)[it] / len(run) for it in [Outcome.PASSES, Outcome.ACCEPTS_INVALID])
        figures = (times[it] for it in ["mask mean", "mask p99", "first mask mean"])
        return [
            name,
            *(f"{share:.1%}" for share in shares),
            *(f"{figure(it)} µs" for it in figures),
        ]

    return table(
        ["Engine", "Schemas that pass", "Accept invalid", "Mask mean", "Mask p99", "First mask"],
        (row(name, times) for name, times in own_times(runs).items() if name != PREPARED),
    ) + (
        f"\nFrom Python, cold, on one thread, with Llama 3 and {len(runs[COLD]):,} schemas of "
        f"MaskBench ({len(runs[XGRAMMAR]):,} for {XGRAMMAR}). maskwright's coverage is counted "
        'with `key_order="any"`, and its times with the defaults.\n'
    )
