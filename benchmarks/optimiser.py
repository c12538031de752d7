"""The time of a training step with the Kalman optimiser, against the bare one."""

import statistics
from collections.abc import Callable
from typing import Any

from benchmarks.measuring import heading, row, timed

BATCH_SIZE = 64
N_ROUNDS = 15
ROUND_SECONDS = 0.1


def step_times() -> None:
    import torch  # an extra, which the other benchmarks do without

    from longhold.experiments.li2019 import models

    heading("Device", "Model", "Adam, ms", '`"diagonal"`', '`"layer"`')
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        for name, make_model, shape in [
            ("MLP", models.perceptron, (784,)),
            ("CNN", models.convolutional, (3, 32, 32)),
        ]:
            forms = (None, "diagonal", "layer")
            trainers = [_trainer(make_model, shape, form, device) for form in forms]
            n_steps = max(round(ROUND_SECONDS / timed(trainers[0], 3)[1] * 3), 2)
            # The three take turns, so that a busy moment slows them alike.
            rounds = [[timed(train, n_steps)[1] for train in trainers] for _ in range(N_ROUNDS)]
            bare = statistics.median(seconds[0] for seconds in rounds) / n_steps
            ratios = [statistics.median(each[i] / each[0] for each in rounds) for i in (1, 2)]
            row(device, name, f"{1000 * bare:.2f}", *(f"{ratio:.2f} times" for ratio in ratios))


def _trainer(
    make_model: Any, shape: tuple[int, ...], covariance: Any, device: str
) -> Callable[[int], None]:
    """Takes whole steps (forward, backward, update) after one consolidated task."""
    import torch

    from longhold.torch import KalmanOptimizer

    torch.manual_seed(0)
    model = make_model().to(device)
    inputs = torch.randn(8, BATCH_SIZE, *shape, device=device)
    batches = list(zip(inputs, torch.randint(10, (8, BATCH_SIZE), device=device), strict=True))
    optimizer: Any = torch.optim.Adam(model.parameters())
    if covariance:
        optimizer = KalmanOptimizer(model, optimizer, covariance)
        optimizer.consolidate(batches)

    def train(n_steps: int) -> None:
        for step in range(n_steps):
            x, y = batches[step % len(batches)]
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
        next(model.parameters()).sum().item()  # waits for the device

    train(3)
    return train
