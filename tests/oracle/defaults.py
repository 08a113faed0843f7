"""PyTorch versions of the models missing from the reference file, with kinegraph's tensor names."""

import torch
from models import BONES, MultiScaleGcn, SlrNet, normalise_input
from torch import nn
from torch.nn import functional as F

# Connects each bone to its parent bone, and the three bones at the neck to each other.
BONE_GRAPH = [
    (i, j) for i, (_, end) in enumerate(BONES) for j, (start, _) in enumerate(BONES) if end == start
]
BONE_GRAPH += [(0, 5), (0, 6), (5, 6)]


class TwoStream(nn.Module):
    def __init__(self, *arguments, stream=SlrNet):
        super().__init__()
        self.joints = stream(*arguments)
        self.bones = stream(*arguments, bones=BONE_GRAPH)

    def forward(self, x):
        starts, ends = map(list, zip(*BONES, strict=True))
        return self.joints(x) + self.bones(x[:, :, ends] - x[:, :, starts])


class Pose(nn.Module):
    def __init__(self, joint_width, width):
        super().__init__()
        self.input_norm = nn.BatchNorm1d(52 * 2)
        self.embed = nn.ParameterDict({"weight": torch.randn(52, joint_width, 2)})
        self.embed_norm = nn.BatchNorm2d(joint_width)
        self.gcn = MultiScaleGcn(joint_width, joint_width, 2)
        self.merge = nn.Linear(52 * joint_width, width, bias=False)
        self.merge_norm = nn.BatchNorm1d(width)

    def forward(self, x):
        x = torch.einsum("nctv,voc->notv", normalise_input(self.input_norm, x), self.embed["weight"])
        x = F.relu(self.embed_norm(x.contiguous()))
        x = (x + self.gcn(x)).permute(0, 2, 3, 1).flatten(2)
        return F.relu(self.merge_norm(self.merge(x).transpose(1, 2)))[..., None]


class Block(nn.Module):
    def __init__(self, width, stride):
        super().__init__()
        self.stride = stride
        self.conv = nn.Conv2d(width, width, (5, 1), (stride, 1), (2, 0), bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x):
        return x[:, :, :: self.stride] + F.relu(self.norm(self.conv(x)))


class Isolated(nn.Module):
    def __init__(self, classes, joint_width, width, strides):
        super().__init__()
        self.pose = Pose(joint_width, width)
        self.blocks = nn.Sequential(*(Block(width, stride) for stride in strides))
        self.head = nn.Linear(width, classes)

    def forward(self, x):
        return self.head(self.blocks(self.pose(x)).mean((2, 3)))


class Continuous(Isolated):
    def __init__(self, glosses, joint_width, width, strides, reach=32):
        super().__init__(glosses + 1, joint_width, width, strides)
        self.reach = reach
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(width), enable_nested_tensor=False)

    def forward(self, x):
        x = self.blocks(self.pose(x))[..., 0].transpose(1, 2)
        steps = torch.arange(x.shape[1])
        return self.head(self.encoder(x, mask=(steps[:, None] - steps).abs() > self.reach))


def perturb_weights(net):
    """Adds noise, so that identity norms cannot mask bugs and the encoder's cloned layers differ."""
    with torch.no_grad():
        for name, tensor in net.state_dict().items():
            if tensor.is_floating_point():
                amplitude = 0.3 if "norm" in name else 0.02
                tensor += amplitude * (2 * torch.rand_like(tensor) - 1)
    return net
