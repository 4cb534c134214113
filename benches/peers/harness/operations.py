"""The targets beyond the corpus, from Python: other constraints, and single operations."""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice, pairwise
from statistics import mean, median

import llguidance.numpy
import numpy as np

import maskwright

from .cases import SIZE, Case, Llama3
from .engines import COLD, LLGUIDANCE, MASK, Llguidance, Maskwright, xgrammar
from .replay import Run
from .report import TARGET_COLUMNS, Times, all_right, at_least, figure, table, under

STATISTICS = ["mask mean", "mask p99", "first mask mean"]
TIMES = "\N{MULTIPLICATION SIGN}"


def workload_tables(runs: dict[str, Run]) -> str:
    """A target is held against the best peer in each figure, on the cases that all get right."""
    cells, targets = [], []
    for group in dict.fromkeys(name.partition("/")[0] for name in runs[COLD]):
        prefix = f"{group}/"
        names = [name for name in runs[COLD] if name.startswith(prefix)]
        entered = {engine: run for engine, run in runs.items() if names[0] in run}
        shared = all_right(*entered.values(), prefix=prefix)
        times = {engine: Times.of(run, shared) for engine, run in entered.items()}
        for engine, its in times.items():
            sizes = f"{len(all_right(runs[engine], prefix=prefix))} of {len(names)}"
            cells.append([f"{group}: {engine}", sizes, *(figure(its[it]) for it in STATISTICS)])
        ours = times.pop(COLD)
        ratios = (min(peer[it] for peer in times.values()) / ours[it] for it in STATISTICS)
        against = "the best peer" if len(times) > 1 else LLGUIDANCE
        name = f"{group}, against {against}: mask mean, p99, first mask"
        targets.append(at_least(name, 2, *ratios))
    columns = ["Work", "Right", "Mask mean", "p99", "First mask"]
    return table(columns, cells) + table(TARGET_COLUMNS, targets)


def micros(work: Callable[[], object]) -> float:
    start = time.perf_counter_ns()
    _kept = work()
    return (time.perf_counter_ns() - start) / 1e3


def allows(llama3: Llama3, cases: list[Case]) -> float:
    """At every position of a valid text, cold: the next token, and the token after it."""
    compiler, times = Maskwright(llama3).compiler, []
    for case in cases:
        matcher = compiler.json_schema(case.source).matcher()
        for token, later in pairwise(case.accept[0]):
            start = time.perf_counter_ns()
            matcher.allows(token)
            matcher.allows(later)
            times.append(time.perf_counter_ns() - start)
            matcher.accept(token)
    return mean(times) / 2e3


def apply_mask(llama3: Llama3, cases: list[Case]) -> dict[str, float]:
    """Over the real masks of some texts, so that sparse and dense rows both count."""
    fresh = np.full((1, SIZE), 0.5, dtype=np.float32)
    logits, words = fresh.copy(), MASK.shape[1]
    arrays = logits.ctypes.data, (1, SIZE), (SIZE, 1), MASK.ctypes.data, (1, words), (words, 1)
    # XGrammar's own kernel, without the wrapper around it that needs torch.
    kernel = xgrammar.base._core.kernels.apply_token_bitmask_inplace_cpu
    ways: dict[str, Callable[[], object]] = {
        "a plain copy": partial(np.copyto, logits, fresh),
        "maskwright": partial(maskwright.apply_mask, logits, MASK),
        "XGrammar": partial(kernel, *arrays, SIZE, None, "float32"),
        "llguidance": partial(llguidance.numpy.apply_token_bitmask_inplace, logits, MASK),
    }
    engine = Maskwright(llama3)
    times: dict[str, list[float]] = {name: [] for name in ways}
    for case in cases[:20]:
        sequence = next(engine.sequences(case))
        for token in case.accept[0][:50]:
            sequence.fill()
            sequence.accept(token)
            for name, way in ways.items():
                times[name].append(median(micros(way) for _ in range(3)))
    return {name: mean(its) for name, its in times.items()}


def batch(vocabulary: maskwright.Vocabulary, cases: list[Case], size: int, threads: int) -> float:
    """The mean time to fill a mask for each of `size` sequences, as they go through their texts."""
    compiler = maskwright.Compiler(vocabulary, threads=threads)
    mask, times = np.ones((size, MASK.shape[1]), dtype=np.int32), []
    waiting = cycle(cases)
    for _ in range(256 // size):
        chosen = list(islice(waiting, size))
        matchers = [compiler.json_schema(case.source).matcher() for case in chosen]
        for step in range(100):
            times.append(micros(partial(compiler.fill_masks, matchers, mask)))
            for matcher, case in zip(matchers, chosen, strict=True):
                at = step % (len(case.accept[0]) + 1)
                if at < len(case.accept[0]):
                    matcher.accept(case.accept[0][at])
                else:
                    matcher.reset()
    return mean(times)


def operation_tables(llama3: Llama3, cases: list[Case], runs: dict[str, Run]) -> str:
    shared = all_right(runs[COLD], runs[LLGUIDANCE])
    cases = [case for case in cases if case.name in shared and case.accept]
    one_token = allows(llama3, cases)
    peer_mask = Times.of(runs[LLGUIDANCE], shared)["mask mean"]
    applies = apply_mask(llama3, cases)
    best_apply = min(applies["XGrammar"], applies["llguidance"])

    vocabulary = maskwright.Vocabulary.load(llama3.path)
    settings = [(256, 1), (256, 2), (1, 1), (1, 2)]
    rounds = [[batch(vocabulary, cases, *setting) for setting in settings] for _ in range(5)]
    one, two, alone, pooled = map(median, zip(*rounds, strict=True))

    # llguidance is given the tokens, already read from the file.
    our_load = median(micros(partial(Maskwright, llama3)) for _ in range(3)) / 1e3
    peer_load = median(micros(partial(Llguidance, llama3)) for _ in range(3)) / 1e3

    figures = [
        ("`allows` on one token", one_token, "µs"),
        *((f"Masking one row of f32: {name}", its, "µs") for name, its in applies.items()),
        ("Batch of 256 schemas, cold, one thread", one, "µs"),
        ("The same on two threads", two, "µs"),
        ("Load and index Llama 3", our_load, "ms"),
        ("The same in llguidance", peer_load, "ms"),
    ]
    targets = [
        at_least("`allows`, against a mean mask of llguidance", 10, peer_mask / one_token),
        at_least("`apply_mask`, against the best peer", 1, best_apply / applies["maskwright"]),
        under(
            "`apply_mask`, in plain copies",
            2,
            applies["maskwright"] / applies["a plain copy"],
            TIMES,
        ),
        at_least("Batch of 256: two threads against one", 1.7, one / two),
        under("Batch of one: with a pool, over without", 1.1, pooled / alone, TIMES),
        at_least("Load and index, against llguidance", 1, peer_load / our_load),
    ]
    cells = ([name, f"{figure(value)} {unit}"] for name, value, unit in figures)
    return table(["Operation", "Measured"], cells) + table(TARGET_COLUMNS, targets)
