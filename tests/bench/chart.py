"""Draws the README's table of steps. After changing that, run: python -I tests/bench/chart.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ROW = r"^\| ([^|]+) \| \d+ ms \| \d+ ms \| (.+) \| ([\d.]+)x \| ([\d.]+)x \|$"


def draw():
    rows = re.findall(ROW, (ROOT / "README.md").read_text(), re.MULTILINE)
    plt.rcParams.update({"svg.hashsalt": "pbd", "svg.fonttype": "none", "font.size": 10})
    figure, axes = plt.subplots(figsize=(9, 0.7 + 0.5 * len(rows)), layout="constrained")
    for name, column, shift, colour in ("AVX-512", 2, -0.2, "#2a6fb0"), ("AVX2", 3, 0.2, "#9cc0e4"):
        places, ratios = np.arange(len(rows)) + shift, [float(row[column]) for row in rows]
        axes.bar_label(
            axes.barh(places, ratios, 0.4, color=colour, label=name), fmt="%gx", padding=3
        )
    axes.set_yticks(range(len(rows)), [f"{work}\nbeside {peer}" for work, peer, *_ in rows])
    axes.axvline(1, color="#c0392b", linewidth=1)
    axes.set_xlabel("Times as fast as the peer, whose speed is the line")
    axes.margins(x=0.08)
    axes.legend(frameon=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
