"""PyTorch's side of the training rows that need a loop of their own. loops.h has their networks."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.nn import functional as f

import torch_models
from harness import Arrays, Contender
from peers.pytorch import CHECKED_STEPS

ITEMS = 10_000


def gan() -> nn.Module:
    generator: dict[str, nn.Module] = {}
    for i, (before, after) in enumerate(itertools.pairwise((100, 128, 64, 32, 3))):
        generator[f"conv{i}"] = nn.ConvTranspose2d(
            before, after, 4, 2 if i else 1, 1 if i else 0, bias=False
        )
        if i < 3:
            generator |= {f"norm{i}": nn.BatchNorm2d(after), f"relu{i}": nn.ReLU(inplace=True)}
    judge: dict[str, nn.Module] = {}
    for i, (before, after) in enumerate(itertools.pairwise((3, 32, 64, 128))):
        judge[f"conv{i}"] = nn.Conv2d(before, after, 4, 2, 1, bias=False)
        if i > 0:
            judge[f"norm{i}"] = nn.BatchNorm2d(after)
        judge[f"relu{i}"] = nn.LeakyReLU(0.2, inplace=True)
    return torch_models.sequence(
        generator=torch_models.sequence(**generator, tanh=nn.Tanh()),
        discriminator=torch_models.sequence(**judge, conv3=nn.Conv2d(128, 1, 4, bias=False)),
    )


def recommender(users: int) -> nn.Module:
    return torch_models.sequence(
        users=nn.Embedding(users, 64, sparse=True),
        items=nn.Embedding(ITEMS, 64, sparse=True),
        fc1=nn.Linear(128, 64),
        fc2=nn.Linear(64, 32),
        logits=nn.Linear(32, 1),
    )


def prepare(model: nn.Module, threads: int, arrays: Arrays) -> nn.Module:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.compiler.reset()
    for name, weight in torch_models.weights(model).items():
        weight.copy_(torch.from_numpy(arrays[name]))
    return model


def in_batches(arrays: Arrays, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return itertools.cycle(
        zip(*(each.split(int(arrays["batch_size"])) for each in tensors), strict=True)
    )


def checked(step: Callable[[], float]) -> Contender:
    return Contender(step, {"losses": np.array([step() for _ in range(CHECKED_STEPS)])})


def descend(loss: Tensor, *updaters: optim.Optimizer) -> float:
    loss.backward(inputs=[weight for each in updaters for weight in each.param_groups[0]["params"]])
    for updater in updaters:
        updater.step()
        updater.zero_grad()
    return float(loss.item())


def set_up_gan(
    threads: int, arrays: Arrays, channels_last: bool = False, compiled: bool = False
) -> Contender:
    """The generator runs once for both turns, and each turn takes only its own side's gradients."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = prepare(gan(), threads, arrays).to(memory_format=layout)
    batches = in_batches(
        arrays,
        *(torch.from_numpy(arrays[name]).to(memory_format=layout) for name in ("real", "noise")),
    )
    judge, forger = (
        optim.Adam(side.parameters(), 2e-4, (0.5, 0.999), fused=True)
        for side in (model.discriminator, model.generator)
    )

    def judging(real: Tensor, fake: Tensor) -> Tensor:
        return (
            f.softplus(-model.discriminator(real)).mean()
            + f.softplus(model.discriminator(fake)).mean()
        )

    def fooling(fake: Tensor) -> Tensor:
        return f.softplus(-model.discriminator(fake)).mean()

    parts: list[Callable[..., Tensor]] = [model.generator, judging, fooling]
    generate, judge_loss, fool_loss = (
        torch.compile(part, dynamic=False) if compiled else part for part in parts
    )

    def step() -> float:
        real, noise = next(batches)
        fake = generate(noise)
        loss = descend(judge_loss(real, fake.detach()), judge)
        model.discriminator.requires_grad_(False)
        loss += descend(fool_loss(fake), forger)
        model.discriminator.requires_grad_(True)
        return loss

    return checked(step)


def set_up_recommender(
    lazy_adam: bool, threads: int, arrays: Arrays, compiled: bool = False
) -> Contender:
    """With sparse gradients, which torch.compile lacks, so that gets only the dense layers."""
    model = prepare(recommender(len(arrays["users.weight"])), threads, arrays)
    batches = in_batches(
        arrays, *(torch.from_numpy(arrays[name]) for name in ("user", "item", "labels"))
    )
    users, items, *dense = model.parameters()
    updaters = (
        (optim.SparseAdam([users, items]), optim.Adam(dense, fused=True))
        if lazy_adam
        else (optim.SGD([users, items], 0.1), optim.SGD(dense, 0.1, fused=True))
    )

    def loss_of(user: Tensor, item: Tensor, labels: Tensor) -> Tensor:
        x = model.fc2(model.fc1(torch.cat((user, item), 1)).relu_()).relu_()
        return f.binary_cross_entropy_with_logits(model.logits(x)[:, 0], labels)

    forward = torch.compile(loss_of, dynamic=False) if compiled else loss_of

    def step() -> float:
        user, item, labels = next(batches)
        return descend(forward(model.users(user), model.items(item), labels), *updaters)

    return checked(step)
