"""Rewrites the tables of docs/performance.md, and its chart, from the file of results."""

from __future__ import annotations

import argparse
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from chart import draw_chart
from harness import ROOT, Case
from results import Results
from suites import corners, peak, sweep, targets

GOAL = 2
AVX2 = "covey (avx2)"
FAMILIES = {
    "K-means, mini-batch, bisecting": ("kmeans", "minibatch", "bisect"),
    "Metrics": ("metrics",),
    "Mixtures": ("mixture",),
    "HMMs": ("hmm",),
    "Hierarchical": ("tree",),
    "Spectral": ("spectral",),
}
#: Multiply-adds in one instruction, relative to float32.
LANES = {"int16": 2, "float32": 1, "float64": 0.5}
FILES = ("save", "load", "report")


def table(header: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [header.split("; "), *rows]
    text = [f"| {' | '.join(cells)} |" for cells in lines]
    return "\n".join([text[0], "|---" * len(lines[0]) + "|", *text[1:]])


def rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):g}" if number < 100 else f"{number:.0f}"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{rounded(seconds * scale)} {unit}"


def ratio_text(ratio: float | None, goal: float = 0) -> str:
    """In bold if it misses the goal, and then never rounded up to it."""
    if ratio is None:
        return ""
    return rounded(ratio) if ratio >= goal else f"**{rounded(min(ratio, 0.97 * goal))}**"


def cost(results: Results, case: str, contender: str | None, memory: bool = True) -> str:
    if (result := results.timed(case).get(contender or "")) is None:
        return ""
    return duration(result.seconds) + (f", {max(result.memory, 0):.0f} MB" if memory else "")


def own_name(results: Results, case: str) -> str:
    return "covey" if "covey" in results.timed(case) else "covey command"


def fixed_shapes(results: Results, cases: Sequence[Case]) -> str:
    def row(case: Case) -> list[str]:
        name, own = case.name, own_name(results, case.name)
        peer = results.fastest_peer(name)
        return [
            name,
            re.sub(r"\b(kind|linkage|method|affinity|chain)=", "", results.work[name]),
            cost(results, name, own),
            f"{peer}: {cost(results, name, peer)}" if peer else "",
            ratio_text(results.ratio(name, own), case.target),
            f"{case.target:g}" if peer else "",
            ratio_text(results.ratio(name, AVX2)),
        ]

    measured = (case for case in cases if results.timed(case.name))
    return table("Case; Work; covey; Fastest peer; Ratio; Aim; On AVX2", map(row, measured))


def operation_of(case: str) -> str:
    return case.split("/")[1]


def computing_cases(results: Results, prefixes: tuple[str, ...] = ("",)) -> list[str]:
    """Those of the sweep that have a peer, other than saving and loading."""
    names = (case.name for case in sweep.CASES if "/" in case.name)
    return [
        name
        for name in names
        if name.startswith(prefixes) and operation_of(name) not in FILES and results.peers(name)
    ]


def ratio_to_script(results: Results, case: str) -> float | None:
    """A script pays for its start, though not for its files, before the peer's call."""
    timed, peer = results.timed(case), results.fastest_peer(case)
    if peer is None or "covey command" not in timed:
        return None
    starts = results.peers(sweep.START_UP.name)
    start = starts.get(peer.split()[0], min(starts.values(), key=lambda result: result.seconds))
    return (start.seconds + timed[peer].seconds) / timed["covey command"].seconds


def spread(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{rounded(statistics.median(known))} ({ratio_text(min(known), GOAL)})" if known else ""


def summary(results: Results) -> str:
    def row(title: str) -> list[str]:
        cases = computing_cases(results, FAMILIES[title])
        large = [case for case in cases if case.endswith("/large") and results.ratio(case)]
        most = [
            max((results.timed(case)[name(case) or ""].memory for case in large), default=0)
            for name in (lambda _: "covey", results.fastest_peer)
        ]
        return [
            title,
            f"{sum((results.ratio(case) or 0) >= GOAL for case in cases)} of {len(cases)}",
            *(
                spread(results.ratio(c, name) for c in cases)
                for name in ("covey", AVX2, "covey C++")
            ),
            spread(ratio_to_script(results, case) for case in cases),
            f"{most[0]:.0f} / {most[1]:.0f}",
        ]

    header = "Family; At 2x or more; Python; On AVX2; C++; Command; Most MB, covey / peer"
    return table(header, map(row, FAMILIES))


def losses(results: Results) -> str:
    def row(case: str) -> list[str]:
        peer, own = results.fastest_peer(case), own_name(results, case)
        return [
            case,
            re.sub(r", [a-z_]{2,}=.*", "", results.work[case].partition("; ")[2]),
            cost(results, case, own, memory=False),
            f"{peer}: {cost(results, case, peer, memory=False)}",
            ratio_text(results.ratio(case, own), GOAL).strip("*"),
            ratio_text(results.ratio(case, "covey C++")),
        ]

    ratios = {c: results.ratio(c, own_name(results, c)) or GOAL for c in computing_cases(results)}
    lost = sorted((case for case in ratios if ratios[case] < GOAL), key=ratios.__getitem__)
    return table("Case; Shape; covey; Fastest peer; Ratio; From C++", map(row, lost))


def files(results: Results) -> str:
    def row(workload: str) -> list[str]:
        def both(operation: str) -> str:
            case = f"{workload}/{operation}/large"
            times = (cost(results, case, name, memory=False) for name in ("covey", "pickle"))
            return " / ".join(filter(None, times))

        return [workload, *map(both, FILES)]

    saved = (w.name for w in sweep.WORKLOADS if results.timed(f"{w.name}/save/large"))
    return table("Large workload; Save / pickle; Load / pickle; Report", map(row, saved))


def shares_of_peak(results: Results) -> str:
    def rate(case: str) -> float:
        result = results.timed(case)["machine"]
        return (result.objective or 0) / result.seconds / 1e9

    def row(kernel: peak.Kernel) -> list[str]:
        reached = kernel.per_row * kernel.shape.rows / results.timed(kernel.name)["covey"].seconds
        reads = kernel.unit == "bytes"
        most = rate("P-memory") if reads else rate("P-arithmetic") * LANES[kernel.unit]
        unit = "GB/s" if reads else f"G {kernel.unit} operations/s"
        work = re.sub(r", [a-z_]{2,}=.*", "", results.work[kernel.name])
        rates = f"{reached / 1e9:.0f} of {most:.0f} {unit}"
        return [kernel.title, work, rates, f"{reached / 1e9 / most:.0%}"]

    measured = (kernel for kernel in peak.KERNELS if results.timed(kernel.name))
    return table("Kernel; Call; Rate; Share", map(row, measured))


TABLES: dict[str, Callable[[Results], str]] = {
    "summary": summary,
    "losses": losses,
    "targets": lambda results: fixed_shapes(results, targets.CASES),
    "corners": lambda results: fixed_shapes(results, corners.CASES),
    "files": files,
    "peak": shares_of_peak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=ROOT / "benchmarks/results.csv")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    arguments = parser.parse_args()
    results = Results(arguments.results)
    text = re.sub(
        r"<!-- table (\w+) -->.*?<!-- end -->",
        lambda found: f"<!-- table {found[1]} -->\n{TABLES[found[1]](results)}\n<!-- end -->",
        arguments.page.read_text(),
        flags=re.DOTALL,
    )
    arguments.page.write_text(text)
    ratios = {
        case: results.ratio(case, own_name(results, case)) for case in computing_cases(results)
    }
    draw_chart(ratios, GOAL, arguments.page.parent / "images/speed.png")


if __name__ == "__main__":
    main()
