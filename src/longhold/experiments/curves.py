"""An experiment's results as a plot."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from longhold.experiments.reproduction import Experiment, Result

_COLOURS = colormaps["tab20"](np.r_[0:20:2, 1:20:2])


def plot_curves(experiment: Experiment, results: list[Result]) -> Figure:
    """Means with their 95% intervals, and the published figures as crosses."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    axes = figure.subplots()
    for position, result in enumerate(results):
        colour, published = _COLOURS[position % len(_COLOURS)], result.method.published
        points, means, margins = experiment.points, result.means, result.margins
        style = ".--" if result.setting else ".-"
        axes.plot(points, means, style, color=colour, label=result.label)
        axes.fill_between(points, means - margins, means + margins, color=colour, alpha=0.15, lw=0)
        axes.plot(list(published), list(published.values()), "x", color=colour)
    if any(result.method.published for result in results):
        axes.plot([], [], "kx", label="Published")
    axes.set(title=experiment.title, xlabel=experiment.axis, ylabel=experiment.measure)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return figure
