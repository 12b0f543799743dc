"""Draws the README's table of times. After changing that, run: python -I tests/bench/chart.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[2]
ROW = r"^\| (.+) \| ([\d,.]+) ms \| (.+), ([\d,.]+) ms \|$"


def draw():
    rows = re.findall(ROW, (ROOT / "README.md").read_text(), re.MULTILINE)
    plt.rcParams.update({"svg.hashsalt": "pbd", "svg.fonttype": "none", "font.size": 10})
    figure, axes = plt.subplots(figsize=(9, 0.7 + 0.36 * len(rows)), layout="constrained")
    ratios = [float(row[3].replace(",", "")) / float(row[1].replace(",", "")) for row in rows]
    bars = axes.barh([row[0] for row in rows], ratios, height=0.6, color="#2a6fb0")
    notes = [f"{ratio:.1f}x {row[2]}" for ratio, row in zip(ratios, rows, strict=True)]
    axes.bar_label(bars, notes, padding=4)
    axes.axvline(1, color="#c0392b", linewidth=1)
    axes.set(
        xlim=(0, 1.35 * max(ratios)), xlabel="Times as fast as the peer, whose speed is the line"
    )
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
