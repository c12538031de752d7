"""The optimiser on models as people build them, and on the devices that they use."""

# ruff: noqa: E402, F811

import copy
import gc
import sys
import weakref

import pytest

torch = pytest.importorskip("torch")

from torch import distributed, nn, optim
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint

from longhold.torch import KalmanOptimizer
from tests.torch_helpers import (  # noqa: F401
    covariance,
    drift,
    perceptron,
    same,
    seeded,
    task,
    train,
    trained,
)

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


class Reader(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.kind, self.words = kind, nn.Embedding(24, 16)
        self.lstm = nn.LSTM(16, 16, batch_first=True)
        self.attention = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
        self.norm, self.head = nn.LayerNorm(16), nn.Linear(16, 24)
        if kind == "tied":
            self.head.weight = self.words.weight

    def forward(self, words):
        hidden = self.words(words)
        hidden = self.lstm(hidden)[0] if self.kind == "lstm" else self.attention(hidden)
        return self.head(self.norm(hidden.mean(1)))[:, :3]


class Checkpointed(nn.Sequential):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=False)


def convolutional():
    layers = [nn.Unflatten(1, (4, 2, 3)), nn.Conv2d(4, 16, 3, padding=1, groups=2)]
    layers += [
        nn.BatchNorm2d(16),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 16, 2, groups=16, bias=False),
    ]
    layers += [nn.GroupNorm(2, 16), nn.ConvTranspose2d(16, 8, 1), nn.Flatten(), nn.Linear(16, 3)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def shared():
    first, second = nn.Linear(24, 24), nn.Linear(24, 24)
    second.weight = first.weight
    return nn.Sequential(first, nn.Tanh(), second, nn.Tanh(), first, nn.Linear(24, 3))


MODELS = {
    "convolutions": convolutional,
    "lstm": lambda: Reader("lstm"),
    "attention": lambda: Reader("attention"),
    "tied": lambda: Reader("tied"),
    "shared": shared,
    "checkpointed": lambda: Checkpointed(*perceptron()),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(24, 3)),
}


def sentences(number, device):
    words = torch.randint(8, (4, 32, 5), generator=torch.Generator().manual_seed(number))
    return list(zip((words + 8 * number).to(device), (words[..., -1] % 3).to(device), strict=True))


def forms(optimizer):
    memory = optimizer.state_dict()["kalman"]["memory"]
    return {*memory["layers"], *memory["biases"].values()} - {None}, set(memory["diagonals"])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", MODELS)
def test_every_parameter_in_use_is_protected(kind, device, covariance):
    model = MODELS[kind]().to(device)
    make_task = sentences if isinstance(model, Reader) else task
    _, optimizer, first = trained(covariance, model, batches=make_task(0, device))
    in_use = {name for name, weight in model.named_parameters() if weight.grad is not None}
    assert set.union(*forms(optimizer)) == in_use

    twin, second = copy.deepcopy(model), make_task(1, device)
    kept = drift(model, first, lambda: train(model, optimizer, second))
    lost = drift(twin, first, lambda: train(twin, optim.Adam(twin.parameters(), 0.01), second))
    assert kept < 0.5 * lost


def test_the_form_follows_how_a_weight_is_used():
    layers, diagonals = forms(trained(model=Reader("tied"), batches=sentences(0, "cpu"))[1])
    assert {"attention.linear1.weight", "attention.linear1.bias", "words.weight"} <= layers
    assert {"attention.self_attn.out_proj.weight", "words.weight", "norm.bias"} <= diagonals
    assert "attention.linear1.weight" not in diagonals


def test_an_lstm_learns_a_second_task_on_the_same_words_and_keeps_the_first():
    words, lstm = nn.Embedding(12, 16), nn.LSTM(16, 48, batch_first=True)
    heads = nn.ModuleList(nn.Linear(48, 4) for _ in range(2))
    model, x = nn.ModuleList([words, lstm, heads]), torch.randint(12, (128, 4))
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters(), 0.01))
    labels = [(x[:, 0] + x[:, 1]) % 4, x[:, 2] // 3]

    def loss(number):
        return cross_entropy(heads[number](lstm(words(x))[0][:, -1]), labels[number])

    for number in (0, 1):
        for _ in range(150):
            optimizer.zero_grad()
            loss(number).backward()
            optimizer.step()
        optimizer.consolidate([number], loss)
    assert max(loss(0), loss(1)) < 0.2


@pytest.mark.parametrize(
    ("kind", "rate", "bound"), [(optim.SparseAdam, 0.05, 0.2), (optim.SGD, 5, 0.3)]
)
def test_sparse_gradients_are_filtered(kind, rate, bound):
    model = nn.Sequential(nn.EmbeddingBag(24, 3, sparse=True))
    inner = lambda weights: kind(list(weights), rate)  # noqa: E731
    _, optimizer, first = trained(model=model, inner=inner, batches=sentences(0, "cpu"))
    contrary = [(x, (y + 1) % 3) for x, y in first]
    assert 0 < drift(model, first, lambda: train(model, optimizer, contrary)) < bound


def test_another_task_s_head_stays_free_even_if_it_runs(covariance):
    model = nn.ModuleList([perceptron(), nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 3)])
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()), covariance)

    def loss(batch):
        both = torch.stack([head(model[0](batch[0])) for head in model[1:3]])
        return cross_entropy(both[0], batch[1])

    optimizer.consolidate(task(0), loss)
    assert {name[0] for name in set.union(*forms(optimizer))} == {"0", "1"}


@pytest.mark.parametrize("how", ["new layer", "new optimiser", "in place"])
def test_a_head_that_grows_keeps_its_protection(how, covariance):
    model, optimizer, first = trained(covariance)
    larger = nn.Linear(64, 6)
    with torch.no_grad():
        larger.weight[:3], larger.bias[:3] = model[2].weight, model[2].bias
    second = [(x, y + 3) for x, y in task(1)]

    def grow_and_train():
        optimizer.zero_grad()
        if how == "in place":
            model[2].weight.data, model[2].bias.data = larger.weight.data, larger.bias.data
        else:
            model[2] = larger
        if how == "new layer":
            optimizer.add_param_group({"params": larger.parameters()})
        if how == "new optimiser":
            optimizer.optimizer = optim.Adam(model.parameters(), 0.01)
        train(model, optimizer, second, 20)

    assert drift(model, first, grow_and_train) < 0.3
    assert {"2.weight", "2.bias"} <= set.union(*forms(optimizer))
    if covariance == "layer":
        assert optimizer.state_dict()["kalman"]["memory"]["fragility"]["absence"] == 1
    assert (model(second[0][0]).argmax(1) == second[0][1]).float().mean() > 0.5
    optimizer.consolidate(second)


def test_the_body_learns_faster_under_a_still_head_than_under_a_moving_one():
    distances = []
    for is_shared in (True, False):
        torch.manual_seed(0)
        model, optimizer, _ = trained()
        model[2].requires_grad_(is_shared)
        start = model[0].weight.detach().clone()
        train(model, optimizer, [(x, (y + 1) % 3) for x, y in task(0)], 2)
        distances.append((model[0].weight - start).norm())
    assert distances[0] < distances[1]


def test_a_fresh_head_under_an_old_name_starts_free():
    model, optimizer, _ = trained()
    model[2] = nn.Linear(64, 3)
    optimizer.add_param_group({"params": model[2].parameters()})
    assert "2.weight" not in forms(optimizer)[0]
    optimizer.consolidate(task(1))
    assert "2.weight" in forms(optimizer)[0]


def test_a_layer_that_was_frozen_is_protected_once_it_thaws(covariance):
    model, _, first = trained()
    model[0].requires_grad_(False)
    optimizer = KalmanOptimizer(model, optim.Adam(model[2].parameters(), 0.01), covariance)
    optimizer.consolidate(first)
    frozen = copy.deepcopy(model[0].state_dict())
    train(model, optimizer, task(1), 1)
    assert same(model[0].state_dict(), frozen)

    optimizer.add_param_group({"params": model[0].requires_grad_().parameters()})
    assert drift(model, first, lambda: train(model, optimizer, task(1))) < 0.2
    assert not same(model[0].state_dict(), frozen)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_running_statistics_are_held_and_used_while_the_optimiser_lives(is_compiled):
    norm = nn.BatchNorm1d(24)
    model = nn.Sequential(norm, perceptron())
    model, optimizer, _ = trained(
        model=torch.compile(model, backend="eager") if is_compiled else model
    )
    mean, x = norm.running_mean.clone(), task(1)[0][0] + 5
    in_training = model(x)
    assert norm.training
    assert torch.equal(norm.running_mean, mean)
    assert torch.allclose(in_training, model.eval()(x))

    twin = copy.deepcopy(norm.train())
    twin(x)
    del optimizer
    gc.collect()
    norm(x)
    assert torch.equal(norm.running_mean, twin.running_mean)
    assert not torch.equal(norm.running_mean, mean)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision(device, dtype, covariance):
    model, first = perceptron().to(device), task(0, device)
    optimizer = KalmanOptimizer(model, optim.AdamW(model.parameters(), 0.01), covariance)
    scaler = torch.amp.GradScaler(device, init_scale=2.0**20, enabled=dtype == torch.float16)

    def learn(batches):
        for x, y in batches * 15:
            optimizer.zero_grad()
            with torch.autocast(device, dtype):
                loss = cross_entropy(model(x), y)
            scaler.scale(loss).backward()
            with torch.autocast(device, dtype):
                scaler.step(optimizer)
            scaler.update()
        return loss

    assert learn(first) < 0.2
    with torch.autocast(device, dtype):
        optimizer.consolidate(first)
    assert 0 < drift(model, first, lambda: learn(task(1, device))) < 0.2


def test_consolidating_under_autocast_keeps_no_copies_of_the_weights():
    _, optimizer, first = trained()
    copies = []

    def note(saved):
        if saved.shape == (64, 3):
            copies.append(weakref.ref(saved._base))
        return saved.detach().clone()

    with torch.autocast("cpu"), torch.autograd.graph.saved_tensors_hooks(note, lambda saved: saved):
        optimizer.consolidate(first)
        assert [reference() for reference in copies] == [None] * len(first)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_weights_of_other_types(dtype, covariance):
    first, second = ([(x.to(dtype), y) for x, y in task(number)] for number in (0, 1))
    model = nn.Sequential(nn.LayerNorm(24), perceptron()).to(dtype)
    _, optimizer, _ = trained(covariance, model, batches=first)
    assert 0 < drift(model, first, lambda: train(model, optimizer, second)) < 0.2


@needs_cuda
def test_a_state_moves_between_devices(covariance):
    model, optimizer, _ = trained(covariance, inner=lambda weights: optim.SGD(weights, 0.1))
    twin = copy.deepcopy(model).cuda()
    twin_optimizer = KalmanOptimizer(twin, optim.SGD(twin.parameters()), covariance)
    twin_optimizer.load_state_dict(optimizer.state_dict())
    for each, its_optimizer, device in ((model, optimizer, "cpu"), (twin, twin_optimizer, "cuda")):
        train(each, its_optimizer, task(1, device), 1)
        its_optimizer.consolidate(task(1))
        train(each, its_optimizer, task(2, device), 1)
    torch.testing.assert_close(twin.cpu().state_dict(), model.state_dict(), atol=1e-3, rtol=0)


def _one_rank(rank, folder):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{folder}/store", world_size=2, rank=rank)
    results = {}
    for form in ("layer", "diagonal"):
        model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.LayerNorm(24), perceptron()))
        optimizer = KalmanOptimizer(model, optim.Adam(model.parameters(), 0.01), form)
        weights, first = copy.deepcopy(model.module.state_dict()), task(0)
        optimizer.consolidate(first[1:] if rank else first[:1])
        results[f"{form} at first"] = weights, optimizer.state_dict()["kalman"]
        with pytest.raises(ValueError, match="must be a pair"):
            optimizer.consolidate([None] if rank else first)
        for number in (1, 2):
            share = task(number)[rank::2]
            train(model, optimizer, share, 2)
            optimizer.consolidate(
                share, lambda batch, m=model: cross_entropy(m(batch[0]), batch[1])
            )
        results[form] = model.state_dict(), optimizer.state_dict()
    torch.save(results, f"{folder}/{rank}.pt")
    distributed.destroy_process_group()


@pytest.mark.skipif(not distributed.is_available(), reason="PyTorch was built without it")
def test_all_ranks_end_with_the_state_of_all_the_data(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    torch.multiprocessing.spawn(_one_rank, [tmp_path], nprocs=2)
    results, other = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in (0, 1))
    assert same(results, other)

    weights, together = results["layer at first"]
    model = nn.Sequential(nn.LayerNorm(24), perceptron())
    model.load_state_dict(weights)
    optimizer = KalmanOptimizer(model, optim.Adam(model.parameters()))
    optimizer.consolidate(task(0))
    alone = optimizer.state_dict()["kalman"]
    a, b = (state["memory"]["layers"]["1.2.weight"]["factor"] for state in (together, alone))
    torch.testing.assert_close(a.mT @ a, b.mT @ b, atol=1e-3, rtol=1e-3)
    assert together["memory"]["fragility"]["n_tasks"] == 1
    a, b = (state["memory"]["layers"]["1.0.weight"]["sensitivity"] for state in (together, alone))
    assert 0.5 < a.mean() / b.mean() < 2
