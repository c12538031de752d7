"""The experiments that `longhold reproduce` knows. Each is imported only when it is asked for."""

from pkgutil import resolve_name

from longhold.experiments.reproduction import Experiment

EXPERIMENTS = {
    "table-4.1": "coop2013.ensembles:TABLE_4_1",
    "table-5.1": "coop2013.patterns:TABLE_5_1",
    "table-5.2": "coop2013.clusters:TABLE_5_2",
    "table-5.3": "coop2013.ensembles:TABLE_5_3",
    "table-5.4": "coop2013.digits:TABLE_5_4",
    "table-5.5": "coop2013.pattern_pairs:TABLE_5_5",
    "figure-5.5": "coop2013.ensembles:FIGURE_5_5",
    "figure-5.8": "coop2013.pattern_pairs:FIGURE_5_8",
    "figure-5.10": "coop2013.pattern_pairs:FIGURE_5_10",
    "figure-5.11": "coop2013.pattern_pairs:FIGURE_5_11",
    "section-5.6": "coop2013.digit_pairs:SECTION_5_6",
    "delayed-recall": "coop2013.recall:DELAYED_RECALL",
    "split-mnist": "li2019.comparisons:SPLIT_MNIST",
    "split-mnist-one-head": "li2019.comparisons:ONE_HEAD",
    "split-mnist-one-head-squared": "li2019.comparisons:ONE_HEAD_SQUARED",
    "permuted-mnist": "li2019.comparisons:PERMUTED_MNIST",
    "cifar-halves": "li2019.comparisons:CIFAR_HALVES",
    "cifar-10-100": "li2019.comparisons:CIFAR_10_100",
}
_ALSO_IN = {
    "figure-5.1": "table-5.1",
    "figure-5.2": "table-5.2",
    "figure-5.3": "table-5.2",
    "figure-5.4": "table-5.3",
    "figure-5.6": "table-5.4",
    "figure-5.7": "table-5.4",
    "figure-5.9": "table-5.5",
    "figure-5.12": "section-5.6",
    "figure-5.13": "section-5.6",
    "figure-5.14": "section-5.6",
}


def names_for(request: str) -> list[str]:
    if request == "all":
        return list(EXPERIMENTS)
    name = request.lower().replace(" ", "-")
    if (name := _ALSO_IN.get(name, name)) not in EXPERIMENTS:
        raise ValueError(
            f"no experiment is named {request!r}; choose all, {', '.join(EXPERIMENTS)}"
        )
    return [name]


def experiment_named(name: str) -> Experiment:
    return resolve_name(f"longhold.experiments.{EXPERIMENTS[name]}")
