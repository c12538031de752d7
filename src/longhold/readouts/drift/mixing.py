"""The weights with which the filters' outputs are mixed."""

import numpy as np

from longhold.compiling import inlined
from longhold.readouts.drift.state import DISCOUNT, N_FILTERS, AdaptiveState

MIXING_RIDGE = 0.02  # relative to the best filter's error


@inlined
def remix(state: AdaptiveState, errors: np.ndarray, weight: float, system: np.ndarray) -> None:
    """Find the mixture with the least recent squared error: `inverse(products) @ 1`, rescaled.

    `system` is room to work in.
    """
    products, mixture = state.error_products, state.mixture
    for f in range(N_FILTERS):
        for g in range(N_FILTERS):
            products[f, g] *= DISCOUNT
    for output in range(len(errors)):
        for f in range(N_FILTERS):
            for g in range(N_FILTERS):
                products[f, g] += weight * errors[output, f] * errors[output, g]
    least, most = np.inf, 0.0
    for f in range(N_FILTERS):
        least, most = min(least, products[f, f]), max(most, products[f, f])
    if most < 1e-200:
        return

    for f in range(N_FILTERS):
        for g in range(N_FILTERS):
            system[f, g] = products[f, g]
        system[f, f] += MIXING_RIDGE * least + 1e-9 * most
        mixture[f] = 1
    for f in range(N_FILTERS):  # Gauss-Jordan; the system is positive definite
        for g in range(N_FILTERS):
            if g != f:
                ratio = system[g, f] / system[f, f]
                mixture[g] -= ratio * mixture[f]
                for h in range(N_FILTERS):
                    system[g, h] -= ratio * system[f, h]
    total = 0.0
    for f in range(N_FILTERS):
        mixture[f] /= system[f, f]
        total += mixture[f]
    for f in range(N_FILTERS):
        mixture[f] /= total
