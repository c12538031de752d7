"""The settings of each kind of network, and the network that they describe."""

import copy
import math
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from longhold.estimators.model import Targets
from longhold.expansions.feature_sign import FeatureSign, random_atoms
from longhold.expansions.layers import FixedLayer, NoLayer
from longhold.expansions.trigger import Trigger
from longhold.networks.base import NetworkEstimator, settings
from longhold.networks.network import Network
from longhold.networks.remedies import REMEDIES, Remedied, Remedy
from longhold.networks.settings import COUNT, POSITIVE, chosen

MAX_HIDDEN = 4_096
MAX_SIZE = 16_384


class _Defaults(NamedTuple):
    step_size: float
    recurrent_step_size: float
    input_gain: float
    context_gain: float


_SUITS: dict[type, _Defaults] = {
    NoLayer: _Defaults(1 / 128, 1 / 128, 1.0, 1.5),
    Trigger: _Defaults(0.003, 0.01, 0.25, 4.0),
    FeatureSign: _Defaults(0.004, 1 / 128, 0.25, 4.0),
}
_STABLE = 1.0  # the step times the number of active units, beyond which a step may overshoot


@settings
class SingleNetwork(NetworkEstimator[Targets]):
    hidden: int = 64
    step_size: float | None = None
    initial_range: float | None = None
    output_bias: bool = True

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NetworkEstimator._parameter_constraints,
        "hidden": [Interval(Integral, 1, MAX_HIDDEN, closed="both")],
        "step_size": [*POSITIVE, None],
        "initial_range": [*POSITIVE, None],
        "output_bias": ["boolean"],
        "truncation": COUNT,
    }

    def _draw_network(self, n_inputs: int, rng: np.random.Generator) -> Network:
        layer = self._draw_layer(rng)
        suits, truncation = _SUITS[type(layer)], int(getattr(self, "truncation", 0))
        step_size = suits.recurrent_step_size if truncation else suits.step_size
        return Network.draw(
            n_inputs,
            layer,
            rng=rng,
            initial_ranges=(
                self.initial_range or suits.input_gain / math.sqrt(n_inputs),
                self.initial_range or suits.context_gain / math.sqrt(layer.n_hidden),
            ),
            step_size=float(self.step_size or min(step_size, _STABLE / layer.capacity)),
            has_output_bias=bool(self.output_bias),
            truncation=truncation,
        )

    def _draw_layer(self, rng: np.random.Generator) -> FixedLayer:
        raise NotImplementedError


@settings
class Perceptron(SingleNetwork[Targets]):
    remedy: str | Remedy | None = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SingleNetwork._parameter_constraints,
        "remedy": [StrOptions(set(REMEDIES)), Remedy, None],
    }

    def consolidate(self) -> Self:
        """Store the network's answers now, under pseudorehearsal or dual networks."""
        readout = self._readout()
        if not isinstance(readout.trainee, Remedied):
            raise ValueError("a network without a remedy has nothing to consolidate")
        pupil = copy.deepcopy(readout.trainee)
        pupil.remedy.consolidate(pupil, readout.clock)
        readout.trainee = pupil
        return self

    def _draw(self, n_inputs: int, rng: np.random.Generator) -> Network | Remedied:
        network = self._draw_network(n_inputs, rng)
        if self.remedy is None:
            return network
        remedy = chosen(self.remedy, REMEDIES)
        return Remedied(network, remedy, remedy.first_memory(network))

    def _draw_layer(self, rng: np.random.Generator) -> FixedLayer:
        return NoLayer(int(self.hidden))


@settings
class Expanded(SingleNetwork[Targets]):
    expansion: str | FixedLayer = "trigger"
    size: int = 512
    n_top: int = 8
    n_bottom: int = 0
    gamma: float = 2.5
    output_bias: bool = False

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SingleNetwork._parameter_constraints,
        "expansion": [StrOptions({"trigger", "feature-sign"}), Trigger, FeatureSign],
        "size": [Interval(Integral, 1, MAX_SIZE, closed="both")],
        "n_top": COUNT,
        "n_bottom": [Interval(Integral, 0, None, closed="left")],
        "gamma": POSITIVE,
    }

    def encode(self, X: Any) -> np.ndarray:
        """(rows, size) the sparse code of each row, or of each sequence's last step."""
        network: Any = self._readout().trainee
        return self._map_codes(X, network.encode)

    def _draw(self, n_inputs: int, rng: np.random.Generator) -> Network:
        return self._draw_network(n_inputs, rng)

    def _draw_layer(self, rng: np.random.Generator) -> FixedLayer:
        if isinstance(self.expansion, FixedLayer):
            return self.expansion
        if self.expansion == "feature-sign":
            return FeatureSign(random_atoms(self.size, self.hidden, rng), float(self.gamma))
        return Trigger.draw(
            self.hidden, self.size, rng=rng, n_top=self.n_top, n_bottom=self.n_bottom
        )
