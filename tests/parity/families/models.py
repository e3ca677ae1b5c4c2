"""Small whole models."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, case, f32, i64, module

BATCH = Size(2, 1, 5)
DEEP = 10


def conv_block(inputs, outputs, kernel, activation, **options):
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False, **options)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation)


def residual_net(body):
    def forward(self, image):
        x = self.stem(image)
        return self.head((x + self.body(x)).relu().mean((2, 3)))

    return module(forward, stem=conv_block(3, 8, 3, nn.ReLU(), stride=2), body=body, head=nn.Linear(8, 10))


def language_model():
    def forward(self, ids):
        length = ids.shape[1]
        x = self.words(ids) + self.places(torch.arange(length))
        future = torch.full((length, length), -torch.inf).triu(1)
        return F.linear(self.layer(x, future, is_causal=True), self.words.weight)

    layer = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True, norm_first=True)
    return module(forward, words=nn.Embedding(50, 16), places=nn.Embedding(32, 16), layer=layer)


BASIC = nn.Sequential(conv_block(8, 8, 3, nn.ReLU()), conv_block(8, 8, 3, nn.Identity()))
INVERTED = nn.Sequential(
    conv_block(8, 24, 1, nn.ReLU6()), conv_block(24, 24, 3, nn.ReLU6(), groups=24), nn.Conv2d(24, 8, 1)
)

CASES = [
    case("mlp", nn.Sequential(nn.Linear(9, 30), nn.Tanh(), nn.Linear(30, 4), nn.Softmax(1)), f32(BATCH, 9)),
    case("resnet", residual_net(BASIC), f32(BATCH, 3, 15, 16), slack=DEEP),
    case("mobilenet", residual_net(INVERTED), f32(BATCH, 3, 15, 16), slack=DEEP),
    case("language", language_model(), i64(BATCH, Size(7, 20, 3), high=50), slack=DEEP),
]
