"""The PyTorch twins of the recipes in docs/examples, with their weights under the same names.

`step` takes a batch and the source of its random numbers, trains, and returns the loss.
"""

import torch
from torch import nn, optim
from torch.nn import functional as f

from torch_models import sequence


def descend(updater, loss):
    updater.zero_grad()
    loss.backward()
    updater.step()
    return loss.item()


class Gan(nn.Module):
    def __init__(self):
        super().__init__()
        self.generator, self.critic = self.mlp(4, 2), self.mlp(2, 1)
        self.judge = optim.Adam(self.critic.parameters(), 1e-3, (0.5, 0.9))
        self.forger = optim.Adam(self.generator.parameters(), 1e-3, (0.5, 0.9))
        self.batches = 0

    @staticmethod
    def mlp(features, results):
        return sequence(
            first=nn.Linear(features, 32),
            one=nn.LeakyReLU(),
            second=nn.Linear(32, 32),
            two=nn.LeakyReLU(),
            last=nn.Linear(32, results),
        )

    def step(self, inputs, _, draws):
        real = inputs["only"]
        drawn = self.generator(draws.normal("noise", len(real), 4))
        fake = drawn.detach()
        mix = (real + (fake - real) * draws.uniform("mix.0", len(real), 1)).requires_grad_()
        (slopes,) = torch.autograd.grad(self.critic(mix).sum(), mix, create_graph=True)
        penalty = (slopes.norm(dim=1) - 1).square().mean()
        loss = descend(self.judge, (self.critic(fake) - self.critic(real)).mean() + 0.1 * penalty)
        self.batches += 1
        if self.batches % 3 == 0:
            loss += descend(self.forger, -self.critic(drawn).mean())
        return loss


class Vae(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(16, 32)
        self.centre, self.log_variance = nn.Linear(32, 2), nn.Linear(32, 2)
        self.decoder, self.logits = nn.Linear(2, 32), nn.Linear(32, 16)
        self.updater = optim.Adam(self.parameters(), 1e-2)

    def step(self, inputs, _, draws):
        pixels = inputs["only"]
        hidden = self.encoder(pixels).relu()
        belief = torch.distributions.Normal(
            self.centre(hidden), (self.log_variance(hidden) / 2).exp()
        )
        code = belief.mean + belief.stddev * draws.normal("code", len(pixels), 2)
        logits = self.logits(self.decoder(code).relu())
        error = f.binary_cross_entropy_with_logits(logits, pixels, reduction="sum")
        divergence = torch.distributions.kl_divergence(belief, torch.distributions.Normal(0, 1))
        return descend(self.updater, (error + divergence.sum()) / len(pixels))


class Seq2seq(nn.Module):
    def __init__(self):
        super().__init__()
        self.source_vectors, self.target_vectors = nn.Embedding(8, 16), nn.Embedding(8, 16)
        self.encoder, self.decoder = nn.GRU(16, 64), nn.GRU(16, 64, batch_first=True)
        self.logits = nn.Linear(64, 8)
        self.updater = optim.Adam(self.parameters(), 1e-2)

    def step(self, inputs, labels, _):
        packed = nn.utils.rnn.pack_padded_sequence(
            self.source_vectors(inputs["source"]),
            inputs["source_mask"].sum(1),
            batch_first=True,
            enforce_sorted=False,
        )
        outputs, _ = self.decoder(self.target_vectors(inputs["target"]), self.encoder(packed)[1])
        loss = f.cross_entropy(self.logits(outputs).mT, labels["only"], ignore_index=-1)
        return descend(self.updater, loss)


class Distillation(nn.Module):
    def __init__(self):
        super().__init__()
        self.teacher, self.student = (
            sequence(hidden=nn.Linear(4, width), relu=nn.ReLU(), logits=nn.Linear(width, 4))
            for width in (128, 12)
        )
        self.updater = optim.Adam(self.student.parameters(), 1e-2)

    def step(self, inputs, *_):
        taught = (self.teacher(inputs["only"]).detach() / 2).softmax(1)
        own = (self.student(inputs["only"]) / 2).log_softmax(1)
        return descend(self.updater, f.kl_div(own, taught, reduction="batchmean"))


class Adapted(nn.Linear):
    def __init__(self, features, units):
        super().__init__(features, units)
        self.requires_grad_(False)
        self.lora_A = nn.Parameter(torch.empty(4, features))
        self.lora_B = nn.Parameter(torch.empty(units, 4))

    def forward(self, x):
        return f.gelu(super().forward(x) + x @ self.lora_A.T @ self.lora_B.T * (8 / 4))


class Lora(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = sequence(first=Adapted(32, 128), second=Adapted(128, 128))
        self.logits = nn.Linear(128, 4).requires_grad_(False)
        self.updater = optim.Adam(self.parameters(), 3e-3)

    def step(self, inputs, labels, _):
        logits = self.logits(self.body(inputs["only"]))
        return descend(self.updater, f.cross_entropy(logits, labels["only"]))


class PolicyGradient(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.logits = nn.Linear(4, 32), nn.Linear(32, 2)
        self.updater = optim.Adam(self.parameters(), 5e-3)

    def step(self, inputs, *_):
        policy = torch.distributions.Categorical(
            logits=self.logits(self.hidden(inputs["state"]).tanh())
        )
        reward = inputs["reward"]
        advantage = (reward - reward.mean()) / reward.std(correction=0)
        return descend(self.updater, -(policy.log_prob(inputs["taken"]) * advantage).mean())


class CustomOp(nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = nn.ParameterDict({"log_shape": torch.zeros(1), "log_rate": torch.zeros(1)})
        self.updater = optim.Adam(self.parameters(), 0.03)

    def step(self, inputs, *_):
        gamma = torch.distributions.Gamma(self.gamma.log_shape.exp(), self.gamma.log_rate.exp())
        return descend(self.updater, -gamma.log_prob(inputs["only"]).mean())
