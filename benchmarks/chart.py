"""The chart of the sweep: a line for each workload, and a mark for each operation and size."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt

#: Okabe and Ito's colours, with a shape and an offset each.
MARKS = {
    "tiny": ("#E69F00", "^", -0.22),
    "usual": ("#0072B2", "o", 0),
    "large": ("#009E73", "s", 0.22),
}
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 1000)


def draw_chart(ratios: Mapping[str, float | None], goal: float, path: Path) -> None:
    """``ratios`` are by the cases' names: WORKLOAD/OPERATION/SIZE."""
    points = [
        (case.split("/")[0], case.split("/")[2], ratio) for case, ratio in ratios.items() if ratio
    ]
    workloads = list(dict.fromkeys(workload for workload, _, _ in points))
    figure, axes = plt.subplots(figsize=(9, 1.2 + 0.21 * len(workloads)), layout="constrained")
    for size, (color, marker, offset) in MARKS.items():
        own = [(ratio, workloads.index(w) + offset) for w, s, ratio in points if s == size]
        axes.plot(*zip(*own, strict=True), marker, color=color, markersize=3.5, label=size)
    lowest = min(TICKS[0], *(ratio for _, _, ratio in points)) * 0.85
    axes.axvspan(lowest, 1, color="#D55E00", alpha=0.12, linewidth=0)
    axes.axvline(goal, color="black", linewidth=0.8, linestyle="--")
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.set_yticks(range(len(workloads)), workloads, fontsize=8)
    axes.set(xlim=(lowest, None), ylim=(len(workloads) - 0.4, -0.6))
    axes.set_xlabel("The fastest peer's time over covey's. In the shaded part covey is slower.")
    axes.set_title(
        "Each operation of the sweep: through Python, and for tables the command", loc="left"
    )
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Input", loc="upper right")
    figure.savefig(path, dpi=110)
