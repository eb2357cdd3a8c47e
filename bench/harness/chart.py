"""Draws the comparisons in results.json."""

import json
import statistics
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .results import number

_CASES = ["train", "simclr", "yolo", "mask_rcnn", "open_clip"]


def draw(folder: Path) -> None:
    """Writes performance.svg, with a bar for each median and a line for each range."""
    recorded = json.loads((folder / "results.json").read_text())
    cases = [recorded[name] for name in _CASES if name in recorded]
    if not cases:
        return
    heights = [len(case["rows"]) + 1 for case in cases]
    figure = Figure(figsize=(8, 0.27 * sum(heights) + 0.5), layout="constrained")
    all_axes = figure.subplots(len(cases), squeeze=False, height_ratios=heights)[:, 0]
    for axes, case in zip(all_axes, cases, strict=True):
        rows = case["rows"]
        for place, row in enumerate(sorted(rows, key=lambda row: statistics.median(rows[row]))):
            median, low, high = statistics.median(rows[row]), min(rows[row]), max(rows[row])
            colour = "#1f6fb2" if "lumi-pack" in row else "#b4b9bf"
            axes.barh(row, median, color=colour, xerr=[[median - low], [high - median]], error_kw={"lw": 0.8})
            axes.annotate(number(median), (high, place), (4, 0), textcoords="offset points", va="center")
        axes.set_title(case["title"], loc="left", fontsize=10, fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(x=0.1)
    all_axes[-1].set_xlabel(f"images/s on {cases[0]['cores']} cores ({cases[0]['processor']})")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "lumi-pack"}):
        figure.savefig(folder / "performance.svg", metadata={"Date": None, "Creator": None})
