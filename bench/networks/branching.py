"""Networks that join their branches by concatenation."""

import torch
from torch import Tensor, nn

from networks.vision import classifier, normed_convolution


class Branches(nn.Module):  # type: ignore[misc]  # mypy runs without PyTorch.
    def __init__(self, *branches: nn.Module) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], 1)


def rectified(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(normed_convolution(inputs, outputs, kernel, stride), nn.ReLU())


def norm_and_relu(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU()]


def densenet121() -> nn.Module:
    layers = [rectified(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for block, depth in enumerate((6, 12, 24, 16)):
        if block:
            halve = nn.Conv2d(channels, channels // 2, 1, bias=False)
            layers += [*norm_and_relu(channels), halve, nn.AvgPool2d(2)]
            channels //= 2
        for _ in range(depth):
            grow = nn.Conv2d(128, 32, 3, padding=1, bias=False)
            new = nn.Sequential(*norm_and_relu(channels), rectified(channels, 128, 1), grow)
            layers.append(Branches(nn.Identity(), new))
            channels += 32
    return nn.Sequential(*layers, *norm_and_relu(channels), *classifier(channels, 1000))


def unet_level(inputs: int, width: int, levels: int) -> nn.Module:
    layers = [rectified(inputs, width, 3), rectified(width, width, 3)]
    if levels > 1:
        deeper = unet_level(width, 2 * width, levels - 1)
        enlarge = nn.Upsample(scale_factor=2, mode="bilinear")
        layers.append(Branches(nn.Identity(), nn.Sequential(nn.MaxPool2d(2), deeper, enlarge)))
        layers += [rectified(3 * width, width, 3), rectified(width, width, 3)]
    return nn.Sequential(*layers)


def unet() -> nn.Module:
    """Four levels from 16 channels, with bilinear enlarging, and 21 classes for each pixel."""
    return nn.Sequential(unet_level(3, 16, 4), nn.Conv2d(16, 21, 1))


def inception() -> nn.Module:
    """Six modules of four branches, for small pictures."""
    layers = [rectified(3, 32, 3)]
    channels = 32
    for index, width in enumerate((16, 16, 32, 32, 48, 48)):
        if index in (2, 4):
            layers.append(nn.MaxPool2d(3, 2, 1))
        layers.append(
            Branches(
                rectified(channels, width, 1),
                nn.Sequential(rectified(channels, width, 1), rectified(width, width, 3)),
                nn.Sequential(rectified(channels, 16, 1), rectified(16, width, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), rectified(channels, width, 1)),
            )
        )
        channels = 4 * width
    return nn.Sequential(*layers, *classifier(channels, 10))
