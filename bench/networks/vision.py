"""ResNet-50, MobileNetV2 and ViT-B/16, laid out as in torchvision and timm, but without dropout."""

import torch
from torch import Tensor, nn


class Residual(nn.Module):  # type: ignore[misc]  # mypy runs without PyTorch.
    def __init__(self, *branch: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.branch = nn.Sequential(*branch)
        self.shortcut = shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)


def normed_convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, scale: float = 1
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    norm = nn.BatchNorm2d(outputs)
    nn.init.uniform_(norm.weight, 0.75 * scale, 1.25 * scale)
    nn.init.uniform_(norm.bias, 0, scale)
    return nn.Sequential(convolution, norm)


def classifier(channels: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]


def resnet50() -> nn.Module:
    layers = [normed_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for width, blocks, first_stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for block in range(blocks):
            stride = 1 if block else first_stride
            bottleneck = Residual(
                normed_convolution(channels, width, 1),
                nn.ReLU(),
                normed_convolution(width, width, 3, stride),
                nn.ReLU(),
                normed_convolution(width, 4 * width, 1, scale=0.25),
                shortcut=None if block else normed_convolution(channels, 4 * width, 1, stride),
            )
            layers += [bottleneck, nn.ReLU()]
            channels = 4 * width
    return nn.Sequential(*layers, *classifier(channels, 1000))


def inverted_residual(inputs: int, outputs: int, stride: int, expansion: int) -> nn.Module:
    wide = inputs * expansion
    layers = [normed_convolution(inputs, wide, 1), nn.ReLU6(inplace=True)] if expansion > 1 else []
    layers += [normed_convolution(wide, wide, 3, stride, groups=wide), nn.ReLU6(inplace=True)]
    layers += [normed_convolution(wide, outputs, 1)]
    return Residual(*layers) if stride == 1 and inputs == outputs else nn.Sequential(*layers)


def mobilenet_v2(classes: int = 1000) -> nn.Module:
    layers = [normed_convolution(3, 32, 3, 2), nn.ReLU6(inplace=True)]
    layers.append(inverted_residual(32, 16, 1, expansion=1))
    channels = 16
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for width, blocks, stride in stages:
        for block in range(blocks):
            layers.append(inverted_residual(channels, width, 1 if block else stride, expansion=6))
            channels = width
    layers += [normed_convolution(channels, 1280, 1), nn.ReLU6(inplace=True)]
    return nn.Sequential(*layers, *classifier(1280, classes))


class SelfAttention(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.num_heads = heads
        self.head_dim = width // heads
        self.projection = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, tokens, width = x.shape
        heads = self.projection(x).reshape(batch, tokens, 3, self.num_heads, self.head_dim)
        mixed = nn.functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind())
        return self.output(mixed.transpose(1, 2).reshape(batch, tokens, width))


def layer_norm(width: int) -> nn.Module:
    norm = nn.LayerNorm(width, eps=1e-6)
    nn.init.uniform_(norm.weight, 0.75, 1.25)
    nn.init.normal_(norm.bias, std=0.1)
    return norm


class VisionTransformer(nn.Module):  # type: ignore[misc]
    def __init__(self, patch: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, patch, patch)
        self.class_token = nn.Parameter(0.1 * torch.randn(1, 1, width))
        self.positions = nn.Parameter(0.1 * torch.randn(1, 1 + (224 // patch) ** 2, width))
        self.blocks = nn.Sequential()
        for _ in range(depth):
            hidden = nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            self.blocks.append(Residual(layer_norm(width), SelfAttention(width, heads)))
            self.blocks.append(Residual(layer_norm(width), *hidden))
        self.norm = layer_norm(width)
        self.head = nn.Linear(width, 1000)

    def forward(self, image: Tensor) -> Tensor:
        x = self.patches(image).flatten(2).transpose(1, 2)
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], 1) + self.positions
        return self.head(self.norm(self.blocks(x))[:, 0])


def vit_b16() -> nn.Module:
    return VisionTransformer(patch=16, width=768, heads=12, depth=12)
