"""The figures of `riskpipe compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from riskpipe.report.drawing import BLUE, COLOURS, FAINT, FONT_SIZE, GREY, INK, MUTED, canvas, fitted

MOST_SETS = 30
SMALL = FONT_SIZE - 2


def accuracy(points: pd.DataFrame, baseline: np.ndarray, label: str) -> Any:
    """`points` has a method's estimate, limits and size."""
    figure = canvas(0.7 + 0.21 * len(points))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    (estimate, low, high, size), y = points.to_numpy().T, np.arange(len(points))
    colours = np.where(baseline, GREY, BLUE)
    left.hlines(y, low, high, colors=colours)
    left.scatter(estimate, y, c=colours, zorder=3)
    left.set(yticks=y, yticklabels=points.index, ylim=(len(y) - 0.4, -0.6), xlabel=label)
    left.grid(axis="x")
    bars = right.barh(y, size, 0.6, color=colours)
    right.bar_label(bars, [f"{each:.1f}".removesuffix(".0") for each in size], padding=2, fontsize=SMALL + 1)
    right.set(xlabel="Candidates in the model", xlim=(0, 1.15 * max(size.max(), 1)))
    for axes in (left, right):
        axes.tick_params(axis="y", length=0)
    return figure


def heatmap(frequency: pd.DataFrame) -> Any:
    rows, columns = frequency.shape
    figure = canvas(2.1 + 0.165 * rows)
    grid = figure.add_gridspec(2, 2, width_ratios=[11, 1], height_ratios=[3, rows + 1], wspace=0, hspace=0)
    axes, values = figure.add_subplot(grid[1, 0]), frequency.to_numpy(float)
    down = _cluster(values, figure.add_subplot(grid[1, 1]), upright=False)
    across = _cluster(values.T, figure.add_subplot(grid[0, 0]), upright=True)
    values = values[np.ix_(down, across)]
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for (i, j), value in np.ndenumerate(values):
        if value >= 0.095:
            colour = "white" if value > 0.6 else INK
            axes.text(
                j + 0.5,
                i + 0.55,
                f"{100 * value:.0f}",
                ha="center",
                va="center",
                size=SMALL,
                c=colour,
                in_layout=False,
            )
    axes.set_yticks(np.arange(rows) + 0.5, [fitted(name) for name in frequency.index[down]])
    axes.set_xticks(
        np.arange(columns) + 0.5, frequency.columns[across], rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.invert_yaxis()
    axes.tick_params(length=0, labelsize=SMALL + 1)
    axes.spines[:].set_visible(False)
    return figure


def _cluster(values: np.ndarray, axes: Any, upright: bool) -> list[int]:
    """Draws the rows' dendrogram by average linkage, and returns their order."""
    from scipy.cluster import hierarchy

    axes.set_axis_off()
    if len(values) < 2:
        return [0]
    tree = hierarchy.dendrogram(hierarchy.linkage(values, "average", optimal_ordering=True), no_plot=True)
    for position, height in zip(tree["icoord"], tree["dcoord"], strict=True):
        axes.plot(*((position, height) if upright else (height, position)), color=MUTED, linewidth=0.6)
    axes.set(**({"xlim": (0, 10 * len(values))} if upright else {"ylim": (10 * len(values), 0)}))
    return tree["leaves"]


def upset(sets: pd.DataFrame, members: Sequence[Sequence[str]], totals: pd.Series) -> Any:
    """`sets` is intersections × methods, and `totals` counts each method's candidates."""
    totals = totals.sort_values(ascending=False, kind="stable")
    inside, members = sets[totals.index].to_numpy(bool)[:MOST_SETS], members[:MOST_SETS]
    x, y = np.arange(len(inside)), np.arange(len(totals))
    figure = canvas(3.1 + 0.17 * len(y))
    grid = figure.add_gridspec(2, 2, width_ratios=[7, 1], height_ratios=[5, len(y) + 1])
    dots = figure.add_subplot(grid[1, 0])
    top, side = figure.add_subplot(grid[0, 0], sharex=dots), figure.add_subplot(grid[1, 1], sharey=dots)
    top.bar_label(top.bar(x, list(map(len, members)), 0.6, color=BLUE), fontsize=SMALL + 1)
    side.bar_label(side.barh(y, totals, 0.6, color=GREY), fontsize=SMALL + 1, padding=2)
    top.set_title("Candidates in each set", weight="normal", y=1.1)
    side.set_title("In all", weight="normal")
    top.set_axis_off()
    side.set_axis_off()
    across, down = np.indices(inside.shape).reshape(2, -1)
    dots.scatter(across, down, c=np.where(inside.ravel(), INK, FAINT), s=22)
    dots.vlines(x, [y[row].min() for row in inside], [y[row].max() for row in inside], INK, linewidth=0.9)
    names = [fitted(each[0], 1.7) + (f" +{len(each) - 1}" if len(each) > 1 else "") for each in members]
    dots.set_xticks(x, names, rotation=55, ha="right", rotation_mode="anchor")
    dots.set(yticks=y, yticklabels=totals.index, ylim=(len(y) - 0.4, -0.6), xlim=(-0.6, max(len(x), 8) - 0.4))
    dots.tick_params(length=0, labelsize=SMALL + 1)
    dots.spines[:].set_visible(False)
    return figure


def consistency(index: pd.DataFrame, voters: Sequence[str]) -> Any:
    """`index` is tops × methods. Each line is named at its end."""
    figure = canvas(2.2 + 0.11 * index.shape[1])
    axes, ends = figure.subplots(), index.iloc[-1].sort_values()
    slots = np.linspace(0.02, 0.98, len(ends) + 2)[1:-1]
    for slot, (name, end) in zip(slots, ends.items(), strict=True):
        voter = name in voters
        colour = COLOURS[voters.index(name) % (len(COLOURS) - 1)] if voter else GREY
        dashed = voter and voters.index(name) >= len(COLOURS) - 1
        axes.plot(
            index[name],
            "--" if dashed else "-",
            c=colour,
            lw=1.4 if voter else 0.8,
            zorder=2 + voter,
            marker="." if len(index) < 5 else "",
        )
        axes.annotate(
            name,
            (index.index[-1], end),
            (1.06, slot),
            textcoords="axes fraction",
            va="center",
            color=colour if voter else MUTED,
            arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.4, "relpos": (0, 0.5), "patchA": None},
        )
    axes.set(xlabel="Length of the lists compared", ylabel="Mean Kuncheva index")
    axes.set_xticks(index.index[:: 1 + len(index) // 12].tolist())
    axes.margins(x=0.005)
    axes.grid(axis="y")
    return figure
