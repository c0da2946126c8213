"""PyTorch's version of each case in tests/support/vertex_cases.cc, under the same name.

A twin takes the weights `w`, by their names within the vertex, and then the inputs. `w.training`
tells the mode. In a masked case it sees one example at a time, without its padding.
"""

import torch
from torch import nn
from torch.nn import functional as f


class Weights(dict):
    training = False

    def __getattr__(self, name):
        return self.get(name)

    def part(self, prefix):
        return self[f"{prefix}.weight"], self.get(f"{prefix}.bias")


def over_time(layer):
    """PyTorch's one-dimensional layers want time last."""
    return lambda w, x: layer(w, x.transpose(1, 2)).transpose(1, 2)


def call(module, weights, *inputs, **options):
    return torch.func.functional_call(module, dict(weights), inputs, options, strict=True)


def recurrent(kind, **options):
    return lambda w, x: call(kind(4, 5, batch_first=True, **options), w, x)[0]


def peephole_lstm(w, x):
    """PyTorch has none, so this follows Graves (2013)."""
    h = c = torch.zeros(len(x), 3)
    outputs = []
    for step in x.unbind(1):
        gates = f.linear(step, w.weight_ih_l0, w.bias_ih_l0)
        i, forget, g, o = (gates + f.linear(h, w.weight_hh_l0, w.bias_hh_l0)).chunk(4, 1)
        peep_i, peep_f, peep_o = w.weight_ch_l0
        c = f.hardsigmoid(forget + peep_f * c) * c + f.hardsigmoid(i + peep_i * c) * f.softsign(g)
        h = f.hardsigmoid(o + peep_o * c) * f.softsign(c)
        outputs.append(h)
    return torch.stack(outputs, 1)


def future(x):
    return torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1)


def attention_weights(w, prefix="", packed=True):
    matrices, biases = zip(*(w.part(prefix + p) for p in ("query", "key", "value")), strict=True)
    output = dict(zip(("out_proj.weight", "out_proj.bias"), w.part(prefix + "output"), strict=True))
    if packed:
        projections = {"in_proj_weight": torch.cat(matrices)}
    else:
        projections = {f"{p}_proj_weight": m for p, m in zip("qkv", matrices, strict=True)}
    return projections | output | {"in_proj_bias": torch.cat(biases)}


def attention(w, q, k, v, mask=None):
    module = nn.MultiheadAttention(4, 2, kdim=k.shape[2], vdim=v.shape[2], batch_first=True)
    return call(module, attention_weights(w, packed=q is k), q, k, v, attn_mask=mask)[0]


def in_heads(heads, *inputs, **options):
    parts = (
        x.unflatten(2, (count, -1)).transpose(1, 2) for x, count in zip(inputs, heads, strict=True)
    )
    mixed = f.scaled_dot_product_attention(*parts, enable_gqa=True, **options)
    return mixed.transpose(1, 2).flatten(2)


def transformer(w, x, hidden, mask=None, **options):
    module = nn.TransformerEncoderLayer(4, 2, hidden, 0, batch_first=True, **options)
    weights = {name: value for name, value in w.items() if not name.startswith("attention.")}
    weights |= {f"self_attn.{k}": v for k, v in attention_weights(w, "attention.").items()}
    return call(module, weights, x, src_mask=mask)


def sinusoids(x):
    time, features = x.shape[1:]
    index = torch.arange(features)
    angles = torch.arange(time)[:, None] / 10000 ** (index // 2 * 2 / features)
    return torch.where(index % 2 == 0, angles.sin(), angles.cos())


def batch_norm(w, x):
    return f.batch_norm(x, w.running_mean, w.running_var, w.weight, w.bias, w.training)


def rational_tanh(x):
    y = x * 2 / 3
    return 1.7159 * y.sign() * (1 - 1 / (1 + y.abs() + y**2 + 1.41645 * y**4))


def normalize(x):
    return f.normalize(x.flatten(1)).reshape(x.shape)


WITHOUT_WEIGHTS = {
    "add": lambda a, b, c: a + b + c,
    "subtract": torch.sub,
    "product": lambda a, b, c: a * b * c,
    "average": lambda *x: torch.stack(x).mean(0),
    "max": lambda *x: torch.stack(x).amax(0),
    "expression": lambda a, b: a * b.sigmoid() + 0.5,
    "merge_images": lambda *x: torch.cat(x, 1),
    "merge_sequences": lambda *x: torch.cat(x, 2),
    "subset": lambda x: x[:, 1:3],
    "stack": lambda *x: torch.cat(x),
    "stack_unequal": lambda a, b: torch.cat([a, f.pad(b, (0, 0, 0, 2))]),
    "unstack": lambda x: x.chunk(3)[1],
    "to_float": lambda x: x.float(),
    "scale": lambda x: x * -2.5,
    "shift": lambda x: x + 0.75,
    "l2_distance": lambda a, b: (a - b).flatten(1).norm(dim=1, keepdim=True),
    "l2_normalize": normalize,
    "l2_normalize_masked": normalize,
    "flatten": nn.Flatten(),
    "reshape": lambda x: x.reshape(len(x), -1, 14),
    "permute": lambda x: x.permute(0, 2, 3, 1),
    "pool_helper": lambda x: x[:, :, 1:, 1:],
    "last_step": lambda x: x[:, -1],
    "last_step_masked": lambda x: x[:, -1],
    "duplicate": lambda x, sequence: x[:, None].expand(-1, sequence.shape[1], -1),
    "reverse": lambda x: x.flip(1),
    "reverse_masked": lambda x: x.flip(1),
    "drop_mask": nn.Identity(),
    "upsample": nn.Upsample(scale_factor=(2, 3)),
    "upsample_linear": nn.Upsample(scale_factor=(3, 2), mode="bilinear"),
    "pad": nn.ConstantPad2d((0, 3, 1, 2), 0.5),
    "pad_reflect": nn.ReflectionPad2d((0, 3, 1, 2)),
    "pad_edge": nn.ReplicationPad2d((0, 3, 1, 2)),
    "crop": lambda x: x[:, :, 1:, 2:-3],
    "space_to_depth": nn.PixelUnshuffle(2),
    "max_pool1d": lambda x: f.max_pool1d(x.mT, 3, 2, 1).mT,
    "max_pool2d": nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    "max_pool3d": nn.MaxPool3d(2, 1, dilation=2),
    "average_pool1d": lambda x: f.avg_pool1d(x.mT, 3, 1, 1, count_include_pad=False).mT,
    "average_pool2d": nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    "average_pool3d": nn.AvgPool3d(2),
    "global_average": lambda x: x.mean((2, 3)),
    "global_average_masked": lambda x: x.mean(1),
    "global_max": lambda x: x.amax((2, 3)),
    "global_max_masked": lambda x: x.amax(1),
    "dropout": nn.Identity(),
    "response_norm": nn.LocalResponseNorm(4, 0.5),
    "attention_grouped": lambda q, k, v: in_heads((4, 2, 2), q, k, v, is_causal=True),
    "attention_window": lambda q, k, v: in_heads(
        (2, 2, 2), q, k, v, attn_mask=torch.ones(7, 7).tril().triu(-2) > 0, scale=0.4
    ),
    "positions": lambda x: x + sinusoids(x),
    "Identity": nn.Identity(),
    "Relu": f.relu,
    "Relu6": f.relu6,
    "LeakyRelu": f.leaky_relu,
    "RandomizedRelu": f.rrelu,
    "ThresholdedRelu": nn.Threshold(1, 0),
    "Elu": f.elu,
    "Selu": f.selu,
    "Gelu": f.gelu,
    "GeluTanh": nn.GELU("tanh"),
    "GeluSigmoid": lambda x: x * torch.sigmoid(1.702 * x),
    "Swish": f.silu,
    "HardSwish": f.hardswish,
    "Mish": f.mish,
    "Sigmoid": torch.sigmoid,
    "HardSigmoid": f.hardsigmoid,
    "Tanh": torch.tanh,
    "HardTanh": f.hardtanh,
    "RationalTanh": rational_tanh,
    "RectifiedTanh": lambda x: x.tanh().relu(),
    "Softplus": f.softplus,
    "Softsign": f.softsign,
    "Cube": lambda x: x**3,
    "Softmax": nn.Softmax(-1),
    "LogSoftmax": nn.LogSoftmax(-1),
}

WITH_WEIGHTS = {
    "conv1d": over_time(lambda w, x: f.conv1d(x, w.weight, w.bias, 2, 1)),
    "conv1d_causal": over_time(lambda w, x: f.conv1d(f.pad(x, (4, 0)), w.weight, w.bias, 1, 0, 2)),
    "conv1d_masked": over_time(lambda w, x: f.conv1d(x, w.weight, w.bias, 2)),
    "conv2d": lambda w, x: f.conv2d(x, w.weight, w.bias, padding=1).relu(),
    "conv2d_wide": lambda w, x: f.conv2d(x, w.weight, w.bias, padding=1),
    "conv2d_same": lambda w, x: f.conv2d(f.pad(x, (1, 2)), w.weight, w.bias, 2),
    "conv2d_grouped": lambda w, x: f.conv2d(x, w.weight, None, (2, 1), 0, 2, 2),
    "conv2d_one_channel": lambda w, x: f.conv2d(x, w.weight, w.bias),
    "conv3d": lambda w, x: f.conv3d(x, w.weight, w.bias, padding=(1, 1, 0)),
    "depthwise": lambda w, x: f.conv2d(x, w.weight, w.bias, padding=1, groups=4),
    "separable": lambda w, x: f.conv2d(
        f.conv2d(x, *w.part("depthwise"), 2, groups=4), *w.part("pointwise")
    ),
    "transposed1d": over_time(lambda w, x: f.conv_transpose1d(x, w.weight, w.bias, 2)[..., :-1]),
    "transposed2d": lambda w, x: f.conv_transpose2d(x, w.weight, w.bias, 2, 1, 1, 2),
    "transposed3d": lambda w, x: f.conv_transpose3d(x, w.weight, w.bias, dilation=(1, 2, 1)),
    "dense": lambda w, x: f.linear(x, w.weight, w.bias).tanh(),
    "dense_sequence": lambda w, x: f.gelu(f.linear(x, w.weight)),
    "embedding": lambda w, x: f.embedding(x, w.weight),
    "category_embedding": lambda w, x: f.embedding(x[:, 1].long(), w.weight),
    "prelu": lambda w, x: f.prelu(x, w.weight),
    "batch_norm_rows": batch_norm,
    "batch_norm_images": lambda w, x: batch_norm(w, x).relu(),
    "batch_norm_sequences": over_time(batch_norm),
    "batch_norm_masked": batch_norm,
    "layer_norm": lambda w, x: f.layer_norm(x, (4,), w.weight, w.bias),
    "layer_norm_images": lambda w, x: f.layer_norm(
        x.movedim(1, -1), (4,), w.weight, w.bias
    ).movedim(-1, 1),
    "rms_norm": lambda w, x: f.rms_norm(x, (4,), w.weight, 1e-6),
    "group_norm": lambda w, x: f.group_norm(x, 2, w.weight, w.bias),
    "group_norm_masked": over_time(lambda w, x: f.group_norm(x, 2, w.weight, w.bias)),
    "lstm": recurrent(nn.LSTM, num_layers=2, bidirectional=True),
    "lstm_masked": recurrent(nn.LSTM, num_layers=2, bidirectional=True),
    "lstm_peepholes": peephole_lstm,
    "gru": recurrent(nn.GRU, num_layers=2, bidirectional=True),
    "gru_masked": recurrent(nn.GRU),
    "simple_rnn": recurrent(nn.RNN, bidirectional=True),
    "simple_rnn_relu": recurrent(nn.RNN, nonlinearity="relu"),
    "attention_causal": lambda w, x: attention(w, x, x, x, future(x)),
    "attention_masked": lambda w, x: attention(w, x, x, x),
    "attention_cross": attention,
    "class_token": lambda w, x: torch.cat([w.weight.expand(len(x), 1, -1), x], 1),
    "positions_learned": lambda w, x: x + w.weight[: x.shape[1]],
    "transformer": lambda w, x: transformer(w, x, 16),
    "transformer_norm_first": lambda w, x: transformer(
        w, x, 6, future(x), activation="gelu", norm_first=True
    ),
}


def ignoring_weights(function):
    return lambda _, *inputs: function(*inputs)


TWINS = WITH_WEIGHTS | {name: ignoring_weights(twin) for name, twin in WITHOUT_WEIGHTS.items()}
