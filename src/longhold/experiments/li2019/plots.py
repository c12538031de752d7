"""The paper's kind of plot: a panel for each task as training goes on, and one for their mean."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure


def plot_histories(title: str, histories: Mapping[str, np.ndarray]) -> Figure:
    """Each method's history is the result of `Study.history`."""
    n_tasks, n_epochs, _ = next(iter(histories.values())).shape
    figure = Figure(figsize=(2.4 * (n_tasks + 1), 3.4), layout="constrained")
    panels = figure.subplots(1, n_tasks + 1, sharex=True, sharey=True)
    progress = np.arange(1, n_tasks * n_epochs + 1) / n_epochs
    for method, history in histories.items():
        by_task = history.reshape(-1, n_tasks).T
        for panel, curve in zip(panels, [*by_task, np.nanmean(by_task, axis=0)], strict=True):
            panel.plot(progress, curve, label=method)
    names = [*(f"Task {task + 1}" for task in range(n_tasks)), "Mean of the tasks so far"]
    for panel, name in zip(panels, names, strict=True):
        panel.set(title=name, xlabel="Tasks taught", xticks=range(n_tasks + 1))
        panel.grid(axis="x", alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="Accuracy")
    figure.suptitle(title)
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=5, frameon=False)
    return figure
