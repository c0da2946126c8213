"""Losses, second derivatives, states and large tables, against PyTorch. See objectives.cc."""

from functools import partial

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn, optim
from torch.nn import functional as f

import torch_models


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def arrays(**tensors):
    return {name: tensor.detach().numpy() for name, tensor in tensors.items()}


def assert_same(results, **expected):
    for name, tensor in arrays(**expected).items():
        np.testing.assert_allclose(
            results[name], tensor, rtol=1e-4, atol=1e-4 * np.abs(tensor).max(), err_msg=name
        )


def check_loss(weft, name, loss, **tensors):
    results = weft("objectives", "loss", name, **arrays(**tensors))
    loss.backward()
    assert_same(
        results, loss=loss, **{key: x.grad for key, x in tensors.items() if x.requires_grad}
    )


def scores(*sizes):
    return (torch.randn(sizes) * 2).requires_grad_()


def test_focal(weft):
    x, labels, weights = (
        scores(2, 4, 3, 5),
        torch.randint(4, (2, 3, 5)),
        torch.tensor([1, 0.5, 2, 3]),
    )
    damped = (1 - x.softmax(1)) ** 1.5 * x.log_softmax(1)
    check_loss(
        weft, "focal", f.nll_loss(damped, labels, weights, ignore_index=2), x=x, labels=labels
    )


def test_binary_focal(weft):
    x, labels = scores(9, 4), torch.randint(2, (9, 4)).float()
    right = torch.where(labels > 0, x.sigmoid(), 1 - x.sigmoid())
    loss = torch.where(labels > 0, 0.25, 0.75) * (1 - right) ** 2 * -right.log()
    check_loss(weft, "binary_focal", loss.mean(), x=x, labels=labels)


def dice(p, y):
    return (1 - (2 * (p * y).sum((2, 3)) + 0.5) / (p.sum((2, 3)) + y.sum((2, 3)) + 0.5)).mean()


def test_dice_of_classes(weft):
    x, labels = scores(2, 4, 3, 5), torch.randint(4, (2, 3, 5))
    check_loss(
        weft, "dice", dice(x.softmax(1), f.one_hot(labels).movedim(3, 1)), x=x, labels=labels
    )


@pytest.mark.parametrize("sizes", [(2, 3, 5), (2, 1, 3, 5)])
def test_dice_of_one_channel(weft, sizes):
    x, labels = scores(2, 1, 3, 5), torch.randint(2, sizes)
    check_loss(weft, "dice", dice(x.sigmoid(), labels.reshape(x.shape)), x=x, labels=labels)


@pytest.mark.parametrize(("name", "blank"), [("ctc", 0), ("ctc_last", 4)])
def test_ctc(weft, name, blank):
    # As many labels as steps, one with repeats that only just fits, and one with none.
    x, steps = scores(4, 6, 5), torch.tensor([6, 5, 3, 6])
    labels = torch.tensor([[1, 2, 3, 1, 2, 3], [2, 2, 2, -1, -1, -1], [3, *[blank] * 5], [-1] * 6])
    logs = x.log_softmax(2).transpose(0, 1)
    loss = f.ctc_loss(logs, labels.clamp(0), steps, torch.tensor([6, 3, 1, 0]), blank)
    check_loss(weft, name, loss, x=x, labels=labels, mask=torch.arange(6) < steps[:, None])


def test_triplet(weft):
    x, y, z = (scores(9, 4) for _ in range(3))
    check_loss(weft, "triplet", f.triplet_margin_loss(x, y, z, 0.7), x=x, y=y, z=z)


@pytest.mark.parametrize(("name", "back"), [("info_nce", 0.5), ("info_nce_one_way", 0)])
def test_info_nce(weft, name, back):
    x, y = scores(9, 4), scores(9, 4)
    logits = f.normalize(x) @ f.normalize(y).T / 0.2
    entropy = partial(f.cross_entropy, target=torch.arange(9))
    check_loss(weft, name, entropy(logits) * (1 - back) + entropy(logits.T) * back, x=x, y=y)


FUNCTIONS = {
    "argmax": lambda x: x.argmax(1) + x.sum(1),
    "argmin": lambda x: x.argmin() + x.sum(),
    "cumsum": lambda x: x.cumsum(-2),
    "logsumexp": lambda x: (x * 50).logsumexp((0, 2)),
    "variance": lambda x: x.var(1, keepdim=True, correction=0),
    "unbiased_variance": lambda x: x.var((1, 2)),
    "one_hot": lambda x: f.one_hot(x.argmax(2), 5) * x,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_of_values(weft, name):
    x = scores(3, 4, 5)
    y = FUNCTIONS[name](x)
    y.sum().backward()
    assert_same(weft("objectives", "function", name, **arrays(x=x)), y=y, x=x.grad)


PICTURES, STEPS = (3, 2, 7, 6), (3, 5, 6)
LAYERS = {
    "tanh": (STEPS, partial(nn.Linear, 6, 4), f.tanh),
    "gelu": (STEPS, partial(nn.Linear, 6, 4), f.gelu),
    "swish": (STEPS, partial(nn.Linear, 6, 4), f.silu),
    "softmax": (STEPS, partial(nn.Linear, 6, 4), nn.Softmax(2)),
    "log_softmax": (STEPS, partial(nn.Linear, 6, 4), nn.LogSoftmax(2)),
    "convolution": (PICTURES, partial(nn.Conv2d, 2, 4, 3, 2, 1), f.relu),
    "transposed": (PICTURES, partial(nn.ConvTranspose2d, 2, 2, 3, 2), nn.Identity()),
    "max_pool": (PICTURES, partial(nn.MaxPool2d, 3, 2, 1), nn.Identity()),
    "average_pool": (PICTURES, partial(nn.AvgPool2d, 2), nn.Identity()),
    "batch_norm": (PICTURES, partial(nn.BatchNorm2d, 2), nn.Identity()),
    "layer_norm": (STEPS, partial(nn.LayerNorm, 6), nn.Identity()),
    "attention": (
        STEPS,
        partial(nn.TransformerEncoderLayer, 6, 2, 8, 0, batch_first=True),
        nn.Identity(),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_the_gradient_of_a_gradient_penalty(weft, name):
    sizes, make_layer, activation = LAYERS[name]
    model, x = torch_models.sequence(layer=make_layer()), scores(*sizes)
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * 0.2
    results = weft("objectives", "penalty", name, **arrays(x=x, **torch_models.weights(model)))
    # PyTorch's own attention kernel has no second derivative.
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        (slopes,) = torch.autograd.grad(activation(model(x)).sin().sum(), x, create_graph=True)
    loss = slopes.square().sum()
    loss.backward()
    for weight in model.parameters():
        weight.data = weight.grad
    gradients = torch_models.weights(model)
    gradients.pop("layer.attention.key.bias", None)  # It is zero but for rounding.
    assert_same(results, loss=loss, x=x.grad, **gradients)


@pytest.mark.parametrize("rows", [1000, 20])
@pytest.mark.parametrize(
    ("name", "make_updater"),
    [
        ("sgd", partial(optim.SGD, lr=0.5)),
        ("adagrad", partial(optim.Adagrad, lr=0.1)),
        ("lazy_adam", partial(optim.SparseAdam, lr=0.1)),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_a_table_and_its_average(weft, name, make_updater, rows):
    table, ids = nn.Embedding(rows, 3, sparse=True), torch.randint(20, (8, 12))
    results = weft("objectives", "table", name, **arrays(weight=table.weight, ids=ids))
    updater = make_updater(table.parameters())
    average = optim.swa_utils.AveragedModel(
        table, multi_avg_fn=optim.swa_utils.get_ema_multi_avg_fn(0.8)
    )
    for batch in ids:
        updater.zero_grad()
        table(batch).sin().mean().backward()
        updater.step()
        average.update_parameters(table)
    assert_same(results, weight=table.weight, average=average.module.weight)


def test_an_lstm_takes_and_gives_the_states_of_all_layers(weft):
    model = torch_models.sequence(v=nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True))
    x, hidden, cell = torch.randn(2, 5, 4), torch.randn(4, 2, 3), torch.randn(4, 2, 3)

    def by_row(states):
        return states.transpose(0, 1).flatten(1)

    given = arrays(x=x, hidden=by_row(hidden), cell=by_row(cell), **torch_models.weights(model))
    outputs, last = model.v(x, (hidden, cell))
    expected = {"v": outputs, "v:hidden_states": by_row(last[0]), "v:cell_states": by_row(last[1])}
    assert_same(weft("objectives", "states", **given), **expected)


def test_tensorboard_opens_the_log_of_a_run_and_of_its_resumption(cli, tmp_path):
    rows = "".join(
        f"{x / 7},{'big' if x % 10 > 4 else 'small'},{x % 10},{x % 10 * 1.5}\n" for x in range(100)
    )
    (tmp_path / "data.csv").write_text("noise,größe,digit,price\n" + rows)
    cli("new --data data.csv --target größe --target price -o new.weft")
    train = "train new.weft --data data.csv --validation 0.2 --batch 20 --log-dir logs/a -q"
    train += " -o out.weft --checkpoint run.weft"
    cli(f"{train} --epochs 2")
    printed = cli(f"{train} --epochs 3 --resume run.weft")

    events = EventAccumulator(str(tmp_path / "logs/a")).Reload()
    assert [event.step for event in events.Scalars("step_loss/price")] == list(range(1, 13))
    assert max(event.value for event in events.Scalars("step_learning_rate")) <= 0.003 + 1e-9
    accuracy = events.Scalars("validation_accuracy/größe")
    assert [event.step for event in accuracy] == [1, 2, 3]
    assert f"{accuracy[-1].value:.2%}" in printed
    parts = [events.Scalars(f"loss/{name}")[-1].value for name in ("größe", "price")]
    assert sum(parts) == pytest.approx(events.Scalars("loss")[-1].value)
