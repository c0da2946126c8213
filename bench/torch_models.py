"""The PyTorch twins of models.h. `weights` gives their parameters under weft's names."""

from collections import OrderedDict

from torch import Tensor, nn


def sequence(**layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(layers))


def weights(model: nn.Module) -> dict[str, Tensor]:
    """Views of the parameters. PyTorch keeps attention's three projections in one."""
    views: dict[str, Tensor] = {}
    for own_name, parameter in model.named_parameters():
        name = own_name.replace("self_attn", "attention").replace("out_proj", "output")
        if "in_proj_" in name:
            parts = zip(("query.", "key.", "value."), parameter.detach().chunk(3), strict=True)
            views |= {name.replace("in_proj_", part): view for part, view in parts}
        else:
            views[name] = parameter.detach()
    return views


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def mlp() -> nn.Module:
    return sequence(
        fc1=nn.Linear(784, 256),
        relu1=relu(),
        fc2=nn.Linear(256, 128),
        relu2=relu(),
        logits=nn.Linear(128, 10),
    )


def lenet() -> nn.Module:
    return sequence(
        conv1=nn.Conv2d(1, 32, 5),
        relu1=relu(),
        pool1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(32, 64, 5),
        relu2=relu(),
        pool2=nn.MaxPool2d(2),
        flatten=nn.Flatten(),
        fc1=nn.Linear(1024, 128),
        relu3=relu(),
        logits=nn.Linear(128, 10),
    )


class ResidualBlock(nn.Module):  # type: ignore[misc]  # mypy runs without PyTorch.
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.is_strided = stride != 1
        self.conv1 = nn.Conv2d(channels // stride, channels, 3, stride, 1, bias=False)
        self.norm1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, 1, 1, bias=False)
        self.norm2 = nn.BatchNorm2d(channels)
        if self.is_strided:
            self.shortcut = nn.Conv2d(channels // stride, channels, 1, stride, bias=False)
            self.shortcut_norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.norm2(self.conv2(self.norm1(self.conv1(x)).relu_()))
        branch += self.shortcut_norm(self.shortcut(x)) if self.is_strided else x
        return branch.relu_()


def resnet20() -> nn.Module:
    stem = nn.Conv2d(3, 16, 3, padding=1, bias=False)
    blocks = {f"block{i}": ResidualBlock(16 << i // 3, 2 if i in {3, 6} else 1) for i in range(9)}
    return sequence(
        stem=stem,
        stem_norm=nn.BatchNorm2d(16),
        stem_relu=relu(),
        **blocks,
        pool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        logits=nn.Linear(64, 10),
    )


class MeanOverTime(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def transformer() -> nn.Module:
    layers = {
        f"layer{i}": nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
        for i in range(4)
    }
    return sequence(
        embedding=nn.Embedding(1000, 256), **layers, pool=MeanOverTime(), logits=nn.Linear(256, 10)
    )


class LastHiddenState(nn.Module):  # type: ignore[misc]
    def forward(self, results: tuple[Tensor, tuple[Tensor, Tensor]]) -> Tensor:
        _, (hidden, _) = results
        return hidden[-1]


class LastOutput(nn.Module):  # type: ignore[misc]
    def forward(self, results: tuple[Tensor, Tensor]) -> Tensor:
        return results[1][-1]


def lstm() -> nn.Module:
    return sequence(
        lstm=nn.LSTM(128, 256, 2, batch_first=True),
        last=LastHiddenState(),
        logits=nn.Linear(256, 10),
    )


def gru() -> nn.Module:
    return sequence(
        gru=nn.GRU(128, 256, 2, batch_first=True),
        last=LastOutput(),
        logits=nn.Linear(256, 10),
    )
