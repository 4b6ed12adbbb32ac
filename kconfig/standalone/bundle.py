"""Times the candidates in this file on this machine's GPU, and writes a tuning record.

Each candidate's numbers are checked first. Every result goes into the record at once, so an
interrupted run loses nothing, and the next one goes on from there.
"""

import argparse
import json
import math
import os
import re
import signal
import sys
import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import median, quantiles
from typing import Any

from kconfig.standalone import checking
from kconfig.standalone.checking import MANIFEST
from kconfig.standalone.device import device_names, runtime_release
from kconfig.standalone.errors import CannotRunError
from kconfig.standalone.records import History, Key, RecordError, append, read_record
from kconfig.standalone.table import Measured, table
from kconfig.standalone.worker import Worker
from kconfig.words import duration

__all__ = ["MANIFEST", "fitting_device", "main", "run"]

Tell = Callable[[str], None]
_SOFTWARE = re.compile(r"llvmpipe|lavapipe|swiftshader", re.I)
_PATIENCE_SECONDS = 120
"""For a first launch, in which a driver may compile. Later ones get ten times the slowest."""
_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 31
_ROUNDS_SECONDS = 2
"""Once the fewest are done, more are added while they take less than this together."""
_HOPELESS = 1.7
"""Times vary this much on a busy machine, so what is slower by more cannot be the fastest."""
_MARGIN = 0.02
"""By how much, at least, a candidate must beat the untuned pick, so that noise changes nothing."""
_INTERRUPTED = 130


def main() -> list[Measured]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--budget", type=float, default=600, metavar="SECONDS", help="(default: %(default)s)")
    add("--record", default="kconfig-tuning.jsonl", metavar="FILE", help="(default: %(default)s)")
    add("--device", type=int, metavar="N", help="among the driver's (default: the first that fits)")
    arguments = parser.parse_args()
    if not arguments.budget >= 0:
        parser.error("--budget must be a number of seconds")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def say(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    try:
        return run(sys.argv[0], arguments.record, arguments.budget, say, print, arguments.device)
    except (CannotRunError, RecordError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        say(f"interrupted; {arguments.record} has all measurements, and the next run goes on")
        sys.exit(_INTERRUPTED)


def fitting_device(names: Sequence[str], card: dict[str, Any], asked: int | None = None) -> int:
    """Code runs on other chips too, but at their speed. Raises `CannotRunError`."""
    if asked is not None and not 0 <= asked < len(names):
        raise CannotRunError(f"there is no device {asked}, but {len(names)} in all")
    numbers = range(len(names)) if asked is None else [asked]
    for number in numbers:
        is_alike = bool(_SOFTWARE.search(names[number])) == card["is_software"]
        if is_alike and (not card["pattern"] or re.match(card["pattern"], names[number])):
            return number
    raise CannotRunError(
        f"{names[numbers[0]]} is no {card['target']}, and its times would be recorded as such"
    )


def run(
    bundle: str, record: str, budget: float, say: Tell, show: Tell, device: int | None = None
) -> list[Measured]:
    """Raises `RecordError`, or `CannotRunError`, also where nothing could be timed."""
    with zipfile.ZipFile(bundle) as archive:
        manifest = json.loads(archive.read(MANIFEST))
    if (release := runtime_release()) and release != manifest["release"]:
        say(f"note: this is for IREE's runtime {manifest['release']}, and {release} is installed")
    with closing(Worker[None, None]()) as worker:
        names = worker.ask(device_names, manifest["driver"])
        number = fitting_device(names, manifest["card"], device)
        say(f"measuring {manifest['model']} on {names[number]}, into {record}")
        session = _Session(
            os.path.abspath(bundle), manifest, record, worker, number, names[number], say
        )
        session.measure(time.monotonic() + budget)
    measured = [
        Measured(entry, history)
        for entry, history in zip(manifest["dispatches"], session.histories, strict=True)
    ]
    show(table(measured, manifest["situations"], names[number]))
    if not any(each.best for each in measured):
        raise CannotRunError("no kernel could be timed")
    return measured


class _Session:
    def __init__(
        self,
        bundle: str,
        manifest: dict[str, Any],
        record: str,
        worker: Worker[None, None],
        device: int,
        card: str,
        say: Tell,
    ) -> None:
        self._bundle, self._record, self._worker, self._say = bundle, record, worker, say
        self._device, self._target = device, manifest["card"]["target"]
        self._entries = manifest["dispatches"]
        known = read_record(record) if os.path.lexists(record) else {}
        self._keys = [
            Key(each["kernel"], manifest["device"], card, each["size"]) for each in self._entries
        ]
        self.histories = [known.setdefault(key, History()) for key in self._keys]

    def measure(self, end: float) -> None:
        """First IREE's default and the untuned pick of all, then the others, costliest first."""
        for is_first in (True, False):
            order = sorted(range(len(self._entries)), key=self._cost, reverse=True)
            for place, number in enumerate(order):
                if (left := end - time.monotonic()) <= 0:
                    self._say("the budget is spent; another run goes on from here")
                    return
                # What a dispatch leaves of its share goes to those after it.
                share = left * self._cost(number) / sum(map(self._cost, order[place:]))
                self._tune(number, is_first, end if is_first else time.monotonic() + share)

    def _cost(self, number: int) -> float:
        entry = self._entries[number]
        each = min(
            self.histories[number].seconds.values(), default=entry["candidates"][0]["estimate"]
        )
        return float(max(sum(entry["launches"]), 1) * (each or 1e-6))

    def _tune(self, number: int, only_incumbents: bool, end: float) -> None:
        entry, history = self._entries[number], self.histories[number]
        configs = [each["config"] for each in entry["candidates"]]
        incumbents = [place for place, config in enumerate(configs) if not place or not config]
        for place in incumbents if only_incumbents else range(len(configs)):
            if configs[place] not in history.seconds and configs[place] not in history.all_failures:
                self._try(number, place)
                if time.monotonic() > end and not only_incumbents:
                    break
        timed = {
            p: history.seconds[c]
            for p, c in enumerate(configs)
            if c in history.seconds.keys() - history.failures.keys()
        }
        close = [
            p
            for p, each in timed.items()
            if p in incumbents or each <= _HOPELESS * min(timed.values())
        ]
        if any(not history.ranking.get(configs[place]) for place in close):
            self._rank(number, close, end)

    def _try(self, number: int, place: int) -> None:
        entry = self._entries[number]
        config, title = (
            entry["candidates"][place]["config"],
            f"{entry['name']}, {_title(entry, place)}",
        )
        self._note(number, "started", config=config)
        try:
            self._ask(checking.check, number, place)
            seconds = min(self._ask(checking.seconds, number, place) for _ in range(2))
        except CannotRunError as error:
            self._fail(number, place, error)
        except KeyboardInterrupt:
            self._note(number, "interrupted", config=config)
            raise
        else:
            self._note(
                number,
                "timed",
                config=config,
                seconds=seconds,
                estimate=entry["candidates"][place]["estimate"],
            )
            self._say(f"{duration(seconds):>10}  {title}")

    def _rank(self, number: int, places: Sequence[int], end: float) -> None:
        """In turns, so that a slow spell of the machine hits all alike."""
        runs: dict[int, list[float]] = {place: [] for place in places}
        start = time.monotonic()
        for done in range(_MOST_ROUNDS):
            now = time.monotonic()
            has_enough = done >= _FEWEST_ROUNDS and now - start > _ROUNDS_SECONDS
            if has_enough or (done > 1 and now > end):  # A spread needs two.
                break
            for place in list(runs)[:: -1 if done % 2 else 1]:
                try:
                    runs[place].append(self._ask(checking.seconds, number, place))
                except CannotRunError as error:
                    self._fail(number, place, error)
                    del runs[place]
        times = {place: median(each) for place, each in runs.items()}
        spreads = {
            place: (quantiles(each)[2] - quantiles(each)[0]) / times[place]
            for place, each in runs.items()
        }
        handicap = 1 + max(_MARGIN, spreads.get(0, 0) / 2)
        order = sorted(times, key=lambda place: times[place] * (handicap if place else 1))
        configs = [each["config"] for each in self._entries[number]["candidates"]]
        ranking, widths = (
            [[configs[p], figures[p]] for p in order] for figures in (times, spreads)
        )
        self._note(number, "ranked", ranking=ranking, spreads=widths)

    def _ask(self, function: Callable[..., Any], number: int, place: int) -> Any:
        slowest = (
            max(self.histories[number].seconds.values(), default=0)
            * self._entries[number]["repeats"]
        )
        patience = max(_PATIENCE_SECONDS, math.ceil(10 * slowest))
        return self._worker.ask(
            function, self._bundle, self._device, number, place, patience=patience
        )

    def _fail(self, number: int, place: int, error: CannotRunError) -> None:
        entry = self._entries[number]
        self._worker.close()  # A bad kernel may have spoilt the device, or its inputs.
        self._note(number, "failed", config=entry["candidates"][place]["config"], why=str(error))
        self._say(f"{'dropped':>10}  {entry['name']}, {_title(entry, place)}: {error}")

    def _note(self, number: int, event: str, **details: Any) -> None:
        append(self._record, self._keys[number], self._target, event, **details)
        self.histories[number].take({"target": self._target, "event": event, **details})


def _title(entry: dict[str, Any], place: int) -> str:
    if not entry["candidates"][place]["config"]:
        return "IREE's default"
    return f"candidate {place}" if place else "the untuned pick"
