"""Losses, and 20 steps of each updater, schedule and kind of network, against PyTorch.

The names are those of training.cc.
"""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.nn import functional as f
from torch.optim import lr_scheduler as schedules

import torch_models

STEPS = 20
BATCH_SIZE = 4
CLASS_WEIGHTS = torch.tensor([1, 0.5, 2, 3])


def assert_close(actual, expected, what):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, err_msg=what)


def classes(output):
    return torch.randint(4, output.shape[:1] + output.shape[2:])


def probabilities(output):
    return (torch.randn_like(output) * 3).softmax(1)


def signs(output):
    return torch.randn_like(output).sign()


weighted_entropy = partial(f.cross_entropy, weight=CLASS_WEIGHTS, label_smoothing=0.1)

LOSSES = [
    ("cross_entropy", classes, f.cross_entropy),
    ("cross_entropy", probabilities, f.cross_entropy),
    ("cross_entropy_weighted", classes, weighted_entropy),
    ("cross_entropy_weighted", probabilities, weighted_entropy),
    ("cross_entropy_ignoring", classes, partial(weighted_entropy, ignore_index=2)),
    ("binary", torch.rand_like, nn.BCEWithLogitsLoss(pos_weight=torch.tensor(2.5))),
    ("squared", torch.randn_like, f.mse_loss),
    ("absolute", torch.randn_like, f.l1_loss),
    ("huber", torch.randn_like, nn.HuberLoss(delta=0.7)),
    (
        "divergence",
        probabilities,
        lambda x, y: f.kl_div(x.log_softmax(1), y, reduction="none").sum(1).mean(),
    ),
    ("cosine", torch.randn_like, lambda x, y: (1 - f.cosine_similarity(x, y)).mean()),
    ("hinge", signs, lambda x, y: f.margin_ranking_loss(x, torch.zeros_like(x), y, 1)),
    ("squared_hinge", signs, lambda x, y: (1 - x * y).relu().square().mean()),
    ("poisson", lambda x: torch.rand_like(x).mul(5).floor(), f.poisson_nll_loss),
]


@pytest.mark.parametrize("shape", [(9, 4), (2, 4, 3, 5)])
@pytest.mark.parametrize(("name", "make_labels", "loss"), LOSSES)
def test_loss_and_its_gradient(weft, name, make_labels, loss, shape):
    torch.manual_seed(0)
    output = torch.randn(shape) * 2
    labels = make_labels(output)
    results = weft("training", "loss", name, output=output.numpy(), labels=labels.numpy())
    expected = loss(output.requires_grad_(), labels)
    expected.backward()
    assert_close(results["loss"], expected.item(), "the loss")
    # A mean's gradient is small, so it is compared as the gradient of a sum.
    assert_close(results["gradient"] * output.numel(), output.grad * output.numel(), "the gradient")


sgd = partial(optim.SGD, lr=0.05)

UPDATERS = {
    "sgd": sgd,
    "momentum": partial(sgd, momentum=0.9, weight_decay=0.1),
    "nesterov": partial(sgd, momentum=0.9, nesterov=True),
    "adam": partial(optim.Adam, lr=0.05, weight_decay=0.1),
    "amsgrad": partial(optim.Adam, lr=0.05, betas=(0.9, 0.8), amsgrad=True),
    "adamw": partial(optim.AdamW, lr=0.05, weight_decay=0.1),
    "adamax": optim.Adamax,
    "nadam": partial(optim.NAdam, lr=0.02),
    "adagrad": optim.Adagrad,
    "rmsprop": partial(optim.RMSprop, momentum=0.5),
    "adadelta": optim.Adadelta,
    "clipped": partial(sgd, lr=0.5),
    "gentle": partial(sgd, lr=0.002, momentum=0.9),
}

SCHEDULES = {
    "step": partial(schedules.StepLR, step_size=6, gamma=0.5),
    "exponential": partial(schedules.ExponentialLR, gamma=0.9),
    "polynomial": partial(schedules.PolynomialLR, total_iters=15, power=2),
    "cosine": partial(schedules.CosineAnnealingLR, T_max=STEPS, eta_min=0.005),
    "one_cycle": partial(
        schedules.OneCycleLR, max_lr=0.05, total_steps=STEPS, cycle_momentum=False
    ),
}


def small():
    return torch_models.sequence(hidden=nn.Linear(6, 8), tanh=nn.Tanh(), logits=nn.Linear(8, 10))


def residual():
    return torch_models.sequence(
        block0=torch_models.ResidualBlock(16, 1),
        block1=torch_models.ResidualBlock(32, 2),
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        logits=nn.Linear(32, 10),
    )


def compare_training(weft, make_model, make_inputs, update):
    torch.manual_seed(0)
    model = make_model()
    inputs, labels = make_inputs(STEPS * BATCH_SIZE), torch.randint(10, (STEPS * BATCH_SIZE,))
    arrays = torch_models.weights(model) | {"inputs": inputs, "labels": labels}
    results = weft("training", "train", make_model.__name__, update, **arrays)

    updater = UPDATERS.get(update, sgd)(model.parameters())
    schedule = SCHEDULES[update](updater) if update in SCHEDULES else None
    losses = []
    for x, y in zip(inputs.chunk(STEPS), labels.chunk(STEPS), strict=True):
        updater.zero_grad()
        loss = f.cross_entropy(model(x), y)
        loss.backward()
        if update == "clipped":
            nn.utils.clip_grad_value_(model.parameters(), 0.1)
            nn.utils.clip_grad_norm_(model.parameters(), 0.15)
        updater.step()
        if schedule:
            schedule.step()
        losses.append(loss.item())

    assert_close(results.pop("losses"), losses, "the losses")
    expected = torch_models.weights(model) | dict(model.named_buffers())
    for name, weight in results.items():
        assert_close(weight, expected[name], name)


@pytest.mark.parametrize("update", UPDATERS | SCHEDULES)
def test_updater_or_schedule(weft, update):
    compare_training(weft, small, lambda rows: torch.randn(rows, 6), update)


@pytest.mark.parametrize(
    ("make_model", "make_inputs", "update"),
    [
        (residual, lambda rows: torch.randn(rows, 16, 15, 16), "gentle"),
        (torch_models.lenet, lambda rows: torch.randn(rows, 1, 28, 28), "gentle"),
        (torch_models.lstm, lambda rows: torch.randn(rows, 9, 128), "nesterov"),
        (torch_models.transformer, lambda rows: torch.randint(1000, (rows, 12)), "gentle"),
    ],
)
def test_network(weft, make_model, make_inputs, update):
    compare_training(weft, make_model, make_inputs, update)
