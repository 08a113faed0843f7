"""ST-GCN, 2s-AGCN and ST-GCN++ in PyTorch, from their papers' equations, with kinegraph's tensor names."""

from collections import OrderedDict

import torch
from models import BONES, normalise_input
from torch import nn
from torch.nn import functional as F


def make_named_sequential(**parts):
    return nn.Sequential(OrderedDict(parts))


def make_spatial_partitions(bones):
    """Returns [subset, source, target] weights: identity, mean of the children, mean of the parents."""
    joints = max(map(max, bones)) + 1
    a = torch.zeros(3, joints, joints, dtype=torch.float64)
    a[0] = torch.eye(joints)
    for parent, child in bones:
        a[1, child, parent] = a[2, parent, child] = 1
    return a / a.sum(1, keepdim=True).clamp(min=1)


class Gcn(nn.Module):
    def __init__(self, kind, c_in, c_out, bones):
        super().__init__()
        self.kind, self.skeleton = kind, make_spatial_partitions(bones)
        self.A = nn.Parameter(torch.ones(self.skeleton.shape) if kind == "stgcn" else self.skeleton.float())
        self.conv, self.bn = nn.Conv2d(c_in, 3 * c_out, 1), nn.BatchNorm2d(c_out)
        if kind == "agcn":
            self.theta, self.phi = (nn.Conv2d(c_in, 3 * (c_out // 4), 1) for _ in range(2))
        self.down = nn.Identity()
        if kind != "stgcn" and c_in != c_out:
            self.down = nn.Sequential(nn.Conv2d(c_in, c_out, 1), nn.BatchNorm2d(c_out))

    def forward(self, x):
        def apply_per_subset(layer):
            return layer(x).unflatten(1, (3, -1)).flatten(2, 3)

        a = self.A * self.skeleton.to(x.dtype) if self.kind == "stgcn" else self.A
        if self.kind == "agcn":
            theta, phi = apply_per_subset(self.theta), apply_per_subset(self.phi)
            a = a + (theta.transpose(2, 3) @ phi / theta.shape[2]).softmax(2)
        y = self.bn((apply_per_subset(self.conv) @ a).sum(1).unflatten(1, (-1, x.shape[2])))
        return F.relu(y if self.kind == "stgcn" else y + self.down(x))


class MultiBranchTemporalConv(nn.Module):
    def __init__(self, width, stride):
        super().__init__()

        def make_bottleneck(channels, output_layer):
            return nn.Sequential(
                nn.Conv2d(width, channels, 1), nn.BatchNorm2d(channels), nn.ReLU(), output_layer
            )

        branch_width, step = width // 6, (stride, 1)
        self.branches = nn.ModuleList(
            make_bottleneck(c, make_named_sequential(conv=nn.Conv2d(c, c, (3, 1), step, (d, 0), (d, 1))))
            for d, c in enumerate([width - 5 * branch_width, branch_width, branch_width, branch_width], 1)
        )
        self.branches.extend(
            [
                make_bottleneck(branch_width, nn.MaxPool2d((3, 1), step, (1, 0))),
                nn.Conv2d(width, branch_width, 1, step),
            ]
        )
        self.transform = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, width, 1))
        self.bn = nn.BatchNorm2d(width)

    def forward(self, x):
        return self.bn(self.transform(torch.cat([branch(x) for branch in self.branches], 1)))


class Block(nn.Module):
    def __init__(self, kind, c_in, c_out, first, bones):
        super().__init__()
        stride = 1 if first or c_in == c_out else 2
        self.first, self.gcn, self.residual = first, Gcn(kind, c_in, c_out, bones), nn.Identity()
        if kind == "stgcn++":
            self.tcn = MultiBranchTemporalConv(c_out, stride)
        else:
            conv = nn.Conv2d(c_out, c_out, (9, 1), (stride, 1), (4, 0), bias=False)
            self.tcn = make_named_sequential(conv=conv, norm=nn.BatchNorm2d(c_out))
        if stride > 1:
            self.residual = make_named_sequential(
                conv=nn.Conv2d(c_in, c_out, 1, (stride, 1)), bn=nn.BatchNorm2d(c_out)
            )

    def forward(self, x):
        return F.relu(self.tcn(self.gcn(x)) + (0 if self.first else self.residual(x)))


class Baseline(nn.Module):
    def __init__(self, kind, classes, widths, bones=BONES):
        super().__init__()
        blocks = [Block(kind, ([2, *widths])[i], width, i == 0, bones) for i, width in enumerate(widths)]
        self.backbone = make_named_sequential(
            data_bn=nn.BatchNorm1d(2 * (max(map(max, bones)) + 1)), gcn=nn.Sequential(*blocks)
        )
        self.cls_head = make_named_sequential(fc_cls=nn.Linear(widths[-1], classes))

    def forward(self, x):
        return self.cls_head(self.backbone.gcn(normalise_input(self.backbone.data_bn, x)).mean((2, 3)))
