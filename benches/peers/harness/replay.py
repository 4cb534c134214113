"""Runs cases through the engines in turn, with a clock on the first mask and on every step."""

import gc
import multiprocessing
import os
import sys
from array import array
from dataclasses import dataclass, field
from enum import Enum
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter_ns

from .cases import Case, Llama3
from .engines import ENGINES, MASK, Engine, Sequence


class Outcome(Enum):
    PASSES = "Passes"
    REFUSED = "Refused"
    REJECTS_VALID = "Rejects valid"
    ACCEPTS_INVALID = "Accepts invalid"
    NO_ANSWER = "Timeout or crash"


@dataclass
class Replay:
    """Times are in nanoseconds. The steps are those of the valid texts."""

    outcome: Outcome
    first_mask: int | None = None
    steps: "array[int]" = field(default_factory=lambda: array("q"))


Run = dict[str, Replay]  # by the case's name


def goes_through(sequence: Sequence, text: list[int], times: "array[int]") -> bool:
    """Whether every token is in its mask and is accepted, and the text ends complete."""
    fill, accept, is_complete = sequence
    words = memoryview(MASK[0])
    try:
        for token in text:
            start = perf_counter_ns()
            fill()
            is_taken = accept(token)
            end = perf_counter_ns()
            times.append(end - start)
            if not (is_taken and words[token >> 5] >> (token & 31) & 1):
                return False
        return is_complete()
    except (ValueError, RuntimeError):
        return False


def replay(engine: Engine, case: Case) -> Replay:
    sequences = engine.sequences(case)
    try:
        start = perf_counter_ns()
        next(sequences).fill()
        first_mask = perf_counter_ns() - start
    except (ValueError, RuntimeError) as error:
        said = f"{getattr(error, 'kind', '')} {error}".lower()
        is_right = not case.accept and "unsatisfiable" in said
        return Replay(Outcome.PASSES if is_right else Outcome.REFUSED)
    result = Replay(Outcome.PASSES, first_mask)
    for text in case.accept:
        if not goes_through(next(sequences), text, result.steps):
            result.outcome = Outcome.REJECTS_VALID
    for text in case.reject:
        if goes_through(next(sequences), text, array("q")):
            result.outcome = Outcome.ACCEPTS_INVALID
    return result


def serve(name: str, vocabulary: Path, connection: Connection) -> None:
    # All engines share one core, so that none gains from threads of its own.
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    engine = ENGINES[name](Llama3(vocabulary))
    gc.disable()
    # Some peers print a warning at every token that they refuse.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    connection.send("ready")
    while True:
        connection.send(replay(engine, connection.recv()))


class Worker:
    """An engine in a process of its own, since a native call cannot be interrupted."""

    def __init__(self, name: str, llama3: Llama3) -> None:
        self.name, self.llama3 = name, llama3
        self.start()

    def start(self) -> None:
        # A forked process would pay for copying pages on the clock.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(
            target=serve, args=(self.name, self.llama3.path, theirs), daemon=True
        )
        self.process.start()
        theirs.close()
        self.connection.recv()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()

    def replay(self, case: Case, timeout: float) -> Replay:
        self.connection.send(case)
        try:
            if self.connection.poll(timeout):
                result: Replay = self.connection.recv()
                return result
        except EOFError:
            print(f"{self.name} crashed on {case.name}", file=sys.stderr)
        self.stop()
        self.start()
        return Replay(Outcome.NO_ANSWER)


def take_turns(
    cases: list[Case], shares: dict[str, set[str]], llama3: Llama3, timeout: float
) -> dict[str, Run]:
    """Each engine's replay of the cases that `shares` names for it. They take turns going first."""
    workers = [Worker(name, llama3) for name in shares]
    runs: dict[str, Run] = {name: {} for name in shares}
    for index, case in enumerate(cases):
        first = index % len(workers)
        for worker in workers[first:] + workers[:first]:
            if case.name in shares[worker.name]:
                runs[worker.name][case.name] = worker.replay(case, timeout)
        if index % 100 == 99:
            print(f"{index + 1} of {len(cases)} cases", file=sys.stderr)
    for worker in workers:
        worker.stop()
    return runs
