"""The two papers' networks in plain PyTorch: an oracle for the C++ code, and the speed peer.

The papers leave widths, depths and the number of scales open; this file fixes them, and its
state_dict keys are the tensor names of the models `slrnet` and `cslr`.
Inputs are [batch, frames, joints, channels].

With literal=True the window graphs are built as the papers print them (tau*V vertices).
The default gives the same numbers with less work: a normalised tiled graph equals
(1/tau) * ones(tau, tau) kron A_k, so it is a mean over the window followed by A_k.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Bones = Sequence[tuple[int, int]]

# 0 nose, 1-2 eyes, 3-4 ears, 5 neck, 6-7 shoulders, 8-9 elbows (left first),
# 10-30 left hand, 31-51 right hand.
HAND = [(0 if j % 4 == 1 else j - 1, j) for j in range(1, 21)]
BODY = [(5, 0), (0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (5, 7), (6, 8), (7, 9), (8, 10), (9, 31)]
BONES = BODY + [(a + first, b + first) for first in (10, 31) for a, b in HAND]


def hop_graphs(scales: int, window: int = 1, bones: Bones = BONES) -> Tensor:
    """D^-1/2 (A_k + I) D^-1/2 for k = 1..scales, each tiled window x window first."""
    joints = max(max(bone) for bone in bones) + 1
    hops = torch.full((joints, joints), math.inf).fill_diagonal_(0)
    for a, b in bones:
        hops[a, b] = hops[b, a] = 1
    for via in range(joints):
        hops = torch.minimum(hops, hops[:, via, None] + hops[via])
    graphs = (
        torch.stack([(hops == k) | (hops == 0) for k in range(1, scales + 1)])
        .double()
        .repeat(1, window, window)
    )
    scale = graphs.sum(-1).rsqrt()
    return scale[:, :, None] * graphs * scale[:, None, :]


def enhance(x: Tensor, logits: Tensor) -> Tensor:
    return x + x * torch.sigmoid(logits)


class MultiScaleGcn(nn.Module):
    """Output channel group k is aggregated over the k-hop graph. [N, C, T, V] in and out."""

    def __init__(self, c_in: int, c_out: int, scales: int, window: int = 1, bones: Bones = BONES) -> None:
        super().__init__()
        self.register_buffer("graphs", hop_graphs(scales, window, bones), persistent=False)
        self.project = nn.Conv2d(c_in, c_out, 1, bias=False)
        self.norm = nn.BatchNorm2d(c_out)

    def forward(self, x: Tensor) -> Tensor:
        n, _, t, v = x.shape
        groups = self.project(x).reshape(n, len(self.graphs), -1, v)
        return F.relu(self.norm((groups @ self.graphs.to(groups.dtype)).reshape(n, -1, t, v)))


class Msa(nn.Module):
    def __init__(self, c_in: int, c_out: int, scales: int, bones: Bones) -> None:
        super().__init__()
        self.gcn = MultiScaleGcn(c_in, c_out, scales, bones=bones)
        self.squeeze = nn.Linear(c_out, c_out // 2)
        self.excite = nn.Linear(c_out // 2, c_out)

    def forward(self, x: Tensor) -> Tensor:
        x = self.gcn(x)
        return enhance(x, self.excite(F.relu(self.squeeze(x.mean((2, 3)))))[:, :, None, None])


class Atcn(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, (9, 1), (stride, 1), (4, 0), bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.attention = nn.Conv1d(channels, 1, 9, padding=4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return enhance(x, self.attention(x.mean(3))[..., None])


class WindowGcn(nn.Module):
    """MSSTA of the first paper and AM3D-GCN of the second: window graph, attention, mean over the window."""

    def __init__(
        self,
        c_in: int,
        c_out: int,
        scales: int,
        window: int,
        stride: int,
        padding: int,
        literal: bool,
        bones: Bones,
    ) -> None:
        super().__init__()
        self.window, self.stride, self.padding, self.literal = window, stride, padding, literal
        self.gcn = MultiScaleGcn(c_in, c_out, scales, window if literal else 1, bones)
        self.attention = nn.Conv2d(c_out, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        if self.literal:
            x = F.pad(x, (0, 0, self.padding, self.padding)).unfold(2, self.window, self.stride)
            x = x.transpose(3, 4).flatten(3)
        else:
            x = F.avg_pool2d(x, (self.window, 1), (self.stride, 1), (self.padding, 0))
        x = self.gcn(x)
        x = enhance(x, self.attention(x))
        return x.unflatten(3, (self.window, -1)).mean(3) if self.literal else x


class Stage(nn.Module):
    def __init__(self, c_in: int, c_out: int, stride: int, literal: bool, bones: Bones) -> None:
        super().__init__()
        self.msa = Msa(c_in, c_out, 12, bones)
        self.atcn = Atcn(c_out, stride)
        self.mssta = WindowGcn(c_in, c_out, 6, 5, stride, 2, literal, bones)
        self.skip = nn.Conv2d(c_in, c_out, 1, (stride, 1), bias=False)
        self.skip_norm = nn.BatchNorm2d(c_out)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.atcn(self.msa(x)) + self.mssta(x) + self.skip_norm(self.skip(x)))


def normalise_input(norm: nn.BatchNorm1d, x: Tensor) -> Tensor:
    """Batch norm per (joint, channel), then [N, T, V, C] -> [N, C, T, V]."""
    return norm(x.flatten(2).transpose(1, 2)).unflatten(1, x.shape[2:]).permute(0, 2, 3, 1)


class SlrNet(nn.Module):
    """One stream of SLR-Net. Returns logits [N, classes]."""

    def __init__(
        self,
        classes: int,
        widths: Sequence[int] = (96, 192, 384),
        channels: int = 2,
        literal: bool = False,
        bones: Bones = BONES,
    ) -> None:
        super().__init__()
        self.input_norm = nn.BatchNorm1d((max(map(max, bones)) + 1) * channels)
        shapes = zip((channels, *widths), widths, (1, 2, 2), strict=False)
        self.stages = nn.Sequential(*(Stage(*shape, literal, bones) for shape in shapes))
        self.head = nn.Linear(widths[-1], classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.stages(normalise_input(self.input_norm, x)).mean((2, 3)))


def sinusoids(steps: int, width: int) -> Tensor:
    angles = torch.arange(steps, dtype=torch.float64)[:, None] / 10000 ** (
        torch.arange(0, width, 2, dtype=torch.float64) / width
    )
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Cslr(nn.Module):
    """The continuous model, skeleton view only. Returns logits [N, windows, glosses + 1]; blank is 0."""

    def __init__(
        self,
        glosses: int,
        width: int = 512,
        layers: int = 2,
        channels: int = 2,
        literal: bool = False,
        bones: Bones = BONES,
    ) -> None:
        super().__init__()
        joints = max(map(max, bones)) + 1
        self.input_norm = nn.BatchNorm1d(joints * channels)
        self.am3d = WindowGcn(channels, 96, 12, 8, 4, 0, literal, bones)
        self.skeleton = nn.Linear(joints * 96, width)
        self.fuse = nn.Linear(width, width)
        layer = nn.TransformerEncoderLayer(width, 8, 4 * width, dropout=0.1, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.head = nn.Linear(width, glosses + 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.am3d(normalise_input(self.input_norm, x)).permute(0, 2, 3, 1).flatten(2)
        x = F.dropout(F.relu(self.fuse(self.skeleton(x))), 0.1, self.training)
        return self.head(self.encoder(x + sinusoids(*x.shape[1:]).to(x.dtype)))
