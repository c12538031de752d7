"""The networks: a shared body, and one head or a head for each task."""

from itertools import pairwise

from torch import Tensor, nn


class Headed(nn.Module):
    def __init__(self, body: nn.Module, width: int, n_heads: int, n_classes: int) -> None:
        super().__init__()
        self.body = body
        self.heads = nn.ModuleList(nn.Linear(width, n_classes) for _ in range(n_heads))

    def forward(self, inputs: Tensor, task: int = 0) -> Tensor:
        return self.heads[task if len(self.heads) > 1 else 0](self.body(inputs))


class Centring(nn.Module):
    """Brings colours from 0..1 to about a mean of 0 and a variance of 1."""

    def forward(self, images: Tensor) -> Tensor:
        return 4 * images - 2


def perceptron(n_heads: int = 1, n_classes: int = 10, width: int = 256) -> Headed:
    body = nn.Sequential(nn.Flatten())
    for n_inputs, n_outputs in pairwise((784, width, width)):
        body.extend([nn.Linear(n_inputs, n_outputs), nn.ReLU()])
    return Headed(body, width, n_heads, n_classes)


def convolutional(n_heads: int = 1, n_classes: int = 10, channels: int = 32) -> Headed:
    """Four convolutions and two dense layers. The paper gives no sizes."""
    body = nn.Sequential(Centring())
    for n_inputs, n_outputs in pairwise((3, channels, 2 * channels)):
        body.extend([nn.Conv2d(n_inputs, n_outputs, 3, padding=1), nn.ReLU()])
        body.extend([nn.Conv2d(n_outputs, n_outputs, 3), nn.ReLU()])
        body.extend([nn.MaxPool2d(2), nn.Dropout(0.25)])
    width = 16 * channels
    body.extend([nn.Flatten(), nn.Linear(2 * channels * 6 * 6, width), nn.ReLU(), nn.Dropout(0.5)])
    return Headed(body, width, n_heads, n_classes)
