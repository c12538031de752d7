"""How firmly a step holds the old tasks."""

from typing import NamedTuple


class Caution(NamedTuple):
    stiffness: float
    # Relative to an input's variance. With less, the gains hold back more.
    gradient_noise: float = 100
    step_noise: float = 100
    # Added to the sensitivities below the readout, as multiples of their mean.
    layer_floor: float = 0
    diagonal_floor: float = 0


def choose_caution(stiffness: float, fragility: float, is_readout_moving: bool) -> Caution:
    """Sensitivities assume that the readout stays as it was.

    One that moves can come to rely on any unit, however little the old tasks did.
    """
    if not is_readout_moving:
        return Caution(stiffness * fragility)
    floor = min(fragility, 1)  # many answers to a row can add up to more
    return Caution(
        stiffness=2 * stiffness * fragility,
        gradient_noise=1,
        step_noise=3,
        layer_floor=2 * floor,
        diagonal_floor=10 * floor,
    )
