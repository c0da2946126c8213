"""Small PyTorch modules that have the parts of real networks, for export to ONNX."""

import math

import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812


def pictures(batch):
    return torch.randn(batch, 3, 8, 8)


def steps(batch):
    return torch.randn(batch, 5, 8)


def tokens(batch):
    return torch.randint(0, 11, (batch, 5))


class Classifier(nn.Module):
    """Normalises its input by buffers, and has a residual block with a gate per channel."""

    def __init__(self):
        super().__init__()
        self.register_buffer("centre", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("factor", 1 / torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU6(), nn.BatchNorm2d(4))
        self.block = nn.Sequential(nn.BatchNorm2d(4), nn.Conv2d(4, 4, 3, padding=1, groups=4))
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(4, 4, 1), nn.Hardsigmoid())
        self.head = nn.Sequential(nn.Linear(16, 6), nn.SiLU(), nn.BatchNorm1d(6), nn.Linear(6, 1))

    def forward(self, x):
        x = F.max_pool2d(self.stem((x - self.centre) * self.factor), 3, 2, 1)
        x = F.avg_pool2d(F.hardswish(x + self.block(x) * self.gate(x)), 2)
        return self.head(x.view(x.size(0), -1))


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 4, 3, 2, 1, padding_mode="reflect"),
            nn.GroupNorm(2, 4),
            nn.PReLU(4),
            nn.ConvTranspose2d(4, 4, 3, 2, 1, output_padding=1),
            nn.InstanceNorm2d(4, affine=True),
            nn.PReLU(),
            nn.Conv2d(4, 4, 3, 2, 1, padding_mode="replicate"),
            nn.InstanceNorm2d(4),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(4, 4, 3, 2, 1, padding_mode="circular"),
            nn.GroupNorm(2, 4),
            nn.Upsample((5, 6), mode="bilinear"),
            nn.PixelShuffle(2),
        )

    def forward(self, x):
        return self.layers(x)


class Recurrent(nn.Module):
    def __init__(self, kind, **settings):
        super().__init__()
        self.layer = kind(8, 3, batch_first=True, **settings)
        self.head = nn.Linear(6 if self.layer.bidirectional else 3, 2)

    def forward(self, x):
        outputs, last = self.layer(x)
        return self.head(outputs[:, -1]) * (last[1] if isinstance(last, tuple) else last)[-1, :, :2]


class Encoder(nn.Module):
    """Sinusoidal positions from a buffer, and a mask of the padding."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(11, 8)
        angles = torch.arange(16.0)[:, None] * torch.exp(torch.arange(4) * -math.log(1e4) / 4)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], 2).flatten(1))
        layer = nn.TransformerEncoderLayer(8, 2, 12, 0.0, "gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, x):
        embedded = self.table(x) * math.sqrt(8) + self.positions[: x.size(1)]
        is_padding = (x == 0) & (torch.arange(x.size(1)) > 0)
        return self.encoder(embedded, src_key_padding_mask=is_padding).mean(1)


class VisionTransformer(nn.Module):
    """With a layer scale, and attention that takes time first."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 4, 4)
        self.token = nn.Parameter(torch.zeros(1, 1, 8))
        self.positions = nn.Parameter(torch.zeros(1, 5, 8))
        self.norm = nn.LayerNorm(8)
        self.attention = nn.MultiheadAttention(8, 2)
        self.scale = nn.Parameter(torch.ones(8))
        self.head = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 3))

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = (torch.cat([self.token.expand(x.size(0), -1, -1), x], 1) + self.positions).transpose(
            0, 1
        )
        normalized = self.norm(x)
        return self.head(
            (x + self.scale * self.attention(normalized, normalized, normalized)[0])[0]
        )


class Decoder(nn.Module):
    """Rotary positions, a causal mask, and a head that may be tied to the table of tokens."""

    def __init__(self, keeps_tables, is_tied=False):
        super().__init__()
        self.keeps_tables = keeps_tables
        self.table = nn.Embedding(11, 8)
        self.head = nn.Linear(8, 11, bias=False)
        if is_tied:
            self.head.weight = self.table.weight
        self.gain = nn.Parameter(torch.ones(8))
        self.project = nn.Linear(8, 24, bias=False)
        self.register_buffer("frequencies", 100 ** -(torch.arange(2) / 2))
        angles = (torch.arange(9.0)[:, None] * self.frequencies).repeat(1, 2)
        self.register_buffer("cosines", angles.cos())
        self.register_buffer("sines", angles.sin())
        self.register_buffer("mask", torch.ones(9, 9).tril().view(1, 1, 9, 9))

    def rotate(self, x, time):
        angles = torch.outer(torch.arange(time).float(), self.frequencies)
        angles = torch.cat([angles, angles], -1)
        kept = self.cosines[:time], self.sines[:time]
        cosines, sines = kept if self.keeps_tables else (angles.cos(), angles.sin())
        return x * cosines + torch.cat([-x[..., 2:], x[..., :2]], -1) * sines

    def forward(self, x):
        batch, time = x.shape
        x = self.table(x)
        x = self.gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        q, k, v = (
            part.view(batch, time, 2, 4).transpose(1, 2) for part in self.project(x).split(8, 2)
        )
        q, k = self.rotate(q, time), self.rotate(k, time)
        if self.keeps_tables:
            scores = (q @ k.transpose(2, 3) * 0.5).masked_fill(
                self.mask[..., :time, :time] == 0, -math.inf
            )
            mixed = scores.softmax(-1) @ v
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.head(x + mixed.transpose(1, 2).reshape(batch, time, 8))


class Masked(nn.Module):
    """Looks its mask up by row and column, as the transformers library does."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(11, 4)

    def forward(self, x):
        rows, columns = torch.arange(x.size(0))[:, None, None], torch.arange(5)[None, :, None]
        return self.table(x) * (x % 2 == 1)[rows, columns]


class Waveform(nn.Module):
    """Weight norm, a squeeze of a size that the exporter does not know, and one learned factor."""

    def __init__(self):
        super().__init__()
        self.convolution = nn.utils.parametrizations.weight_norm(nn.Conv1d(5, 4, 3))
        self.gain = nn.Parameter(torch.ones(4, 1))
        self.head = nn.Conv1d(4, 4, 6)

    def forward(self, x):
        x = self.convolution(F.pad(x, (x.size(2) % 4, 0)))
        return self.head(x + torch.sin(x * self.gain) ** 2).squeeze(2)


# Each with the function that makes a batch for it.
MODULES = {
    "classifier": (Classifier, pictures),
    "generator": (Generator, pictures),
    "lstm": (lambda: Recurrent(nn.LSTM, num_layers=2, bidirectional=True), steps),
    "gru": (lambda: Recurrent(nn.GRU, bidirectional=True), steps),
    "rnn": (lambda: Recurrent(nn.RNN, num_layers=2, nonlinearity="relu"), steps),
    "encoder": (Encoder, tokens),
    "vit": (VisionTransformer, pictures),
    "decoder": (lambda: Decoder(False), tokens),
    "decoder_with_tables": (lambda: Decoder(True), tokens),
    "decoder_tied": (lambda: Decoder(True, is_tied=True), tokens),
    "masked": (Masked, tokens),
    "waveform": (Waveform, steps),
}
