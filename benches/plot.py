"""Draws time against pixels from the rows that side_by_side.py saved. It needs Matplotlib.

usage: plot.py ROWS.json OUT.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

PAPER = {10_000: 0.03, 100_000: 0.32, 1_000_000: 3.3, 10_000_000: 34.5}


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    series = {"Tarlow & Zemel, on their machine": PAPER}
    for row in rows:
        if row["work"] == "dense messages, s":
            series.setdefault(row["peer"], {})[row["pixels"]] = row["theirs"]
    for row in rows:
        if row["work"].endswith(" messages, s"):
            series.setdefault(f"holseg, {row['work'].split()[0]}", {})[row["pixels"]] = row["holseg"]

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "holseg"})
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for name, times in series.items():
        style = "o-" if name.startswith("holseg") else "s--"
        axes.loglog(list(times), list(times.values()), style, label=name, markersize=4)
    axes.set(xlabel="pixels", ylabel="seconds", title="All messages of the PASCAL factor")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
