"""Fine-tune a pretrained vision transformer on the digits 0 to 4, and then on 5 to 9.

    pip install ".[torch]" transformers
    python examples/fine_tune.py

It downloads DINOv2-small (88 MB). One head serves all ten digits, and the second task shows none
of the first five.
"""

import torch
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy, interpolate
from torch.utils.data import DataLoader, TensorDataset
from transformers import AutoModelForImageClassification

from longhold.torch import KalmanOptimizer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
N_EPOCHS = 3


def digit_tasks() -> tuple[list[TensorDataset], list[TensorDataset]]:
    """Two training sets and two test sets, as colour images of 28 by 28 pixels."""
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32)[:, None] / 8 - 1
    images = interpolate(images, 28, mode="bilinear").expand(-1, 3, -1, -1).to(DEVICE)
    labels = torch.tensor(digits.target, device=DEVICE)
    is_test = torch.arange(len(labels), device=DEVICE) % 4 == 0

    def tasks_among(rows: torch.Tensor) -> list[TensorDataset]:
        halves = [rows & (labels // 5 == task) for task in range(2)]
        return [TensorDataset(images[half], labels[half]) for half in halves]

    return tasks_among(~is_test), tasks_among(is_test)


@torch.no_grad()
def accuracy(model: torch.nn.Module, test: TensorDataset) -> float:
    images, labels = test.tensors
    return (model.eval()(images).logits.argmax(1) == labels).float().mean().item()


def fine_tune(is_protected: bool) -> None:
    torch.manual_seed(0)
    tasks, tests = digit_tasks()
    model = AutoModelForImageClassification.from_pretrained("facebook/dinov2-small", num_labels=10)
    optimizer = torch.optim.AdamW(model.to(DEVICE).parameters(), lr=5e-5)
    if is_protected:
        optimizer = KalmanOptimizer(model, optimizer)  # the first new line

    for number, task in enumerate(tasks, 1):
        loader = DataLoader(task, batch_size=32, shuffle=True)
        model.train()
        for _ in range(N_EPOCHS):
            for images, labels in loader:
                optimizer.zero_grad()
                cross_entropy(model(images).logits, labels).backward()
                optimizer.step()
        if is_protected and number < len(tasks):
            optimizer.consolidate(loader)  # the second
        old, new = (accuracy(model, test) for test in tests)
        print(f"{type(optimizer).__name__} after task {number}: 0-4 {old:.0%}, 5-9 {new:.0%}")


if __name__ == "__main__":
    fine_tune(is_protected=False)
    fine_tune(is_protected=True)
