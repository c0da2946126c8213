"""Lists the convolutions and matrix products of a PyTorch model, for floor.cc to time."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from harness import Arrays
from networks.vision import SelfAttention

#: As `Pass` in floor.cc.
FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = range(3)


@dataclass
class Listing:
    training: bool
    #: Pass, batch, channels, height, width, output channels, kernel, stride, padding, groups.
    convolutions: list[tuple[int, ...]] = field(default_factory=list)
    #: How many matrices, their rows, the inner size, their columns.
    products: list[tuple[int, ...]] = field(default_factory=list)

    def convolution(self, layer: nn.Conv2d, x: Tensor) -> None:
        window = layer.kernel_size[0], layer.stride[0], layer.padding[0]
        passes = [FORWARD] + [BACKWARD_DATA] * x.requires_grad + [BACKWARD_WEIGHTS] * self.training
        for each in passes:
            self.convolutions.append((each, *x.shape, layer.out_channels, *window, layer.groups))

    def product(self, count: int, rows: int, inner: int, columns: int, to_input: bool) -> None:
        """In training, the right factor has a gradient, and with `to_input` the left one too."""
        self.products.append((count, rows, inner, columns))
        if self.training:
            self.products.append((count, inner, rows, columns))
            self.products += [(count, rows, columns, inner)] * to_input

    def linear(self, x: Tensor, columns: int) -> None:
        self.product(1, x.shape[:-1].numel(), x.shape[-1], columns, x.requires_grad)

    def attention(self, layer: nn.Module, x: Tensor) -> None:
        batch, tokens, _ = x.shape
        self.product(batch * layer.num_heads, tokens, layer.head_dim, tokens, to_input=True)
        self.product(batch * layer.num_heads, tokens, tokens, layer.head_dim, to_input=True)

    def recurrence(self, layer: nn.LSTM | nn.GRU, x: Tensor) -> None:
        """Only what depends on the step before is multiplied step by step."""
        batch, steps, features = x.shape
        units, gates = layer.hidden_size, len(layer.weight_hh_l0)
        for level in range(layer.num_layers):
            self.product(1, batch * steps, units if level else features, gates, to_input=level > 0)
            self.products += [(1, batch, units, gates)] * steps
            if self.training:
                self.products += [(1, batch, gates, units)] * steps
                self.products.append((1, units, batch * steps, gates))

    def visit(self, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        x = inputs[0]
        match layer:
            case nn.Conv2d():
                self.convolution(layer, x)
            case nn.Linear():
                self.linear(x, layer.out_features)
            case nn.LSTM() | nn.GRU():
                self.recurrence(layer, x)
            case SelfAttention():
                self.attention(layer, x)
            case nn.MultiheadAttention():  # It does not call its projections as modules.
                self.linear(x, 3 * layer.embed_dim)
                self.attention(layer, x)
                self.linear(x, layer.embed_dim)


def primitives(
    make_model: Callable[[], nn.Module],
    shape: tuple[int, ...],
    training: bool,
    dtype: torch.dtype = torch.float32,
) -> Arrays:
    """Those of one call on an input of this shape, or of one training step."""
    listing = Listing(training)
    with torch.device("meta"), torch.set_grad_enabled(training):
        model = make_model()
        for layer in model.modules():
            layer.register_forward_pre_hook(listing.visit)
        model(torch.empty(shape, dtype=dtype))
    return {
        "convolutions": np.array(listing.convolutions, np.int64).reshape(-1, 10),
        "products": np.array(listing.products, np.int64).reshape(-1, 4),
        "training": np.array(training),
    }
