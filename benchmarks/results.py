"""The file of measurements: a CSV row for each case and contender."""

from __future__ import annotations

import csv
import math
from dataclasses import dataclass
from pathlib import Path

FIELDS = ("case", "work", "contender", "seconds", "memory", "objective", "note")


@dataclass(frozen=True)
class Result:
    seconds: float = math.nan
    memory: float = math.nan  #: in MB
    objective: float | None = None
    note: str = ""  #: why there is no time


class Results:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.work: dict[str, str] = {}
        self.by_case: dict[str, dict[str, Result]] = {}
        if path is not None and path.exists():
            with path.open(newline="") as file:
                for case, work, contender, *numbers, note in list(csv.reader(file))[1:]:
                    seconds, memory, objective = (float(text or "nan") for text in numbers)
                    self.add(case, work, contender, Result(seconds, memory, objective, note))

    def add(self, case: str, work: str, contender: str, result: Result) -> None:
        """What was measured under the same name on other work is dropped."""
        if self.work.get(case) != work:
            self.work[case], self.by_case[case] = work, {}
        self.by_case[case][contender] = result

    def save(self) -> None:
        if self.path is None:
            return
        with (draft := self.path.with_suffix(".part")).open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(FIELDS)
            for case, results in sorted(self.by_case.items()):
                for name, r in results.items():
                    numbers = _text(r.seconds, ".4g"), _text(r.memory, ".1f"), _text(r.objective)
                    writer.writerow((case, self.work[case], name, *numbers, r.note))
        draft.replace(self.path)

    def timed(self, case: str) -> dict[str, Result]:
        return {name: r for name, r in self.by_case.get(case, {}).items() if not r.note}

    def peers(self, case: str) -> dict[str, Result]:
        return {name: r for name, r in self.timed(case).items() if not name.startswith("covey")}

    def fastest_peer(self, case: str) -> str | None:
        peers = self.peers(case)
        return min(peers, key=lambda name: peers[name].seconds, default=None)

    def ratio(self, case: str, contender: str = "covey") -> float | None:
        """The fastest peer's time over the contender's."""
        timed, peer = self.timed(case), self.fastest_peer(case)
        if peer is None or contender not in timed:
            return None
        return timed[peer].seconds / timed[contender].seconds


def _text(number: float | None, style: str = ".10g") -> str:
    return "" if number is None or math.isnan(number) else format(number, style)
