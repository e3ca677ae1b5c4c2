"""The models of the race, as their own libraries build them, with seeded random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DYNAMIC = torch.export.Dim.DYNAMIC


@dataclass
class Spec:
    module: nn.Module
    inputs: list[tuple[Tensor, ...]]  # the first is exported with, and the last is timed
    dynamic: tuple[Any, ...] | None = None  # torch.export's dynamic_shapes


class Joined(nn.Module):
    """Parts joined by a function of (self, *inputs)."""

    def __init__(self, call: Callable[..., Any], **parts: nn.Module) -> None:
        super().__init__()
        self.call = call
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self, *inputs)


def classifier(module: nn.Module) -> Spec:
    """Sets batch norm's statistics and revives zeroed layers, so that every layer counts."""
    with torch.no_grad():
        for weight in module.parameters():
            if not weight.any():
                weight.normal_(0, 0.02)
        norms = [part for part in module.modules() if isinstance(part, nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = None
        if norms:
            module.train()(torch.randn(4, 3, 224, 224))
    return Spec(module, [(torch.randn(n, 3, 224, 224),) for n in (2, 1)], ({0: DYNAMIC},))


def from_torchvision(name: str) -> Spec:
    import torchvision

    return classifier(torchvision.models.get_model(name))


def from_timm(name: str) -> Spec:
    import timm

    return classifier(timm.create_model(name))


def text_model(head: str, kind: str, **sizes: int) -> Spec:
    import transformers

    def tokens(batch: int, length: int) -> tuple[Tensor, Tensor]:
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[1:, length // 2 :] = 0
        return torch.randint(5, 1000, (batch, length)), mask

    config = transformers.AutoConfig.for_model(kind, use_cache=False, **sizes)
    net = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    module = Joined(lambda s, ids, mask: s.net(input_ids=ids, attention_mask=mask)[0], net=net)
    return Spec(module, [tokens(2, 16), tokens(1, 128)], (({0: DYNAMIC, 1: DYNAMIC},) * 2,))


def mlp() -> Spec:
    net = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 8))
    return Spec(net, [(torch.randn(n, 32),) for n in (4, 1)], ({0: DYNAMIC},))


def small_cnn() -> Spec:
    front = nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.SiLU(), nn.AvgPool2d(2)
    net = nn.Sequential(*front, nn.Conv2d(16, 32, 3, groups=4), nn.GELU(), nn.Flatten(), nn.Linear(4608, 10))
    return Spec(net, [(torch.randn(n, 1, 28, 28),) for n in (8, 1)], ({0: DYNAMIC},))


def lstm_tagger() -> Spec:
    net = Joined(
        lambda s, ids: s.head(s.rnn(s.words(ids))[0]).log_softmax(-1),
        words=nn.Embedding(5000, 128),
        rnn=nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True),
        head=nn.Linear(512, 17),
    )
    return Spec(net, [(torch.randint(5000, (n, 64)),) for n in (4, 1)], (({0: DYNAMIC},),))


def gru_stream() -> Spec:
    """One audio frame a call, with its state passed back in: the overhead of a call is what counts."""

    def step(s: Joined, frame: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        y, state = s.rnn(s.front(frame).relu(), state)
        return s.head(y).sigmoid(), state

    net = Joined(step, front=nn.Linear(42, 96), rnn=nn.GRU(96, 96, 2), head=nn.Linear(96, 22))
    return Spec(net, [(torch.randn(1, 1, 42), torch.randn(2, 1, 96))])


def recommender() -> Spec:
    """Bags of ids, and a jagged history that is padded to a fixed length."""

    def score(s: Joined, dense: Tensor, ids: Tensor, offsets: Tensor) -> Tensor:
        bags = [bag(ids, offsets) for bag in s.bags]
        history = torch.ops.aten._jagged_to_padded_dense_forward(s.items(ids), [offsets], [20], 0.0)
        parts = torch.stack([s.bottom(dense), history.amax(1), *bags], 1)
        return s.top(torch.cat([parts[:, 0], (parts @ parts.mT).flatten(1) / 64], 1)).sigmoid()

    def batch(n: int) -> tuple[Tensor, ...]:
        offsets = F.pad(torch.randint(0, 30, (n,)).cumsum(0), (1, 0))
        return torch.randn(n, 13), torch.randint(20000, (int(offsets[-1]),)), offsets

    modes = ("sum", "mean", "max") * 2
    net = Joined(
        score,
        items=nn.Embedding(20000, 64),
        bags=nn.ModuleList(nn.EmbeddingBag(20000, 64, mode=m, include_last_offset=True) for m in modes),
        bottom=nn.Sequential(nn.Linear(13, 256), nn.ReLU(), nn.Linear(256, 64)),
        top=nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 1)),
    )
    return Spec(net, [batch(8), batch(128)], (({0: DYNAMIC},) * 3,))


def encoder_layer() -> Spec:
    net = nn.TransformerEncoderLayer(64, 4, 128, dropout=0.0, activation="gelu", batch_first=True)
    return Spec(net, [(torch.randn(n, t, 64),) for n, t in ((4, 12), (1, 32))], ({0: DYNAMIC, 1: DYNAMIC},))


def whisper_encoder() -> Spec:
    from transformers.models.whisper.modeling_whisper import WhisperConfig, WhisperEncoder

    config = WhisperConfig(attn_implementation="sdpa")
    return Spec(
        Joined(lambda s, mel: s.net(mel)[0], net=WhisperEncoder(config)), [(torch.randn(1, 80, 3000),)]
    )


MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
GPT2 = {"n_layer": 4, "n_embd": 384, "n_head": 6, "vocab_size": 8000}
LLAMA = {
    "hidden_size": 288,
    "num_hidden_layers": 6,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "intermediate_size": 768,
    "vocab_size": 8000,
}

MODELS: dict[str, Callable[[], Spec]] = {
    "mlp": mlp,
    "small_cnn": small_cnn,
    "lstm_tagger": lstm_tagger,
    "gru_stream": gru_stream,
    "recommender": recommender,
    "encoder_layer": encoder_layer,
    "resnet18": partial(from_torchvision, "resnet18"),
    "mobilenet_v2": partial(from_torchvision, "mobilenet_v2"),
    "mobilenet_v3_small": partial(from_torchvision, "mobilenet_v3_small"),
    "vit_tiny": partial(from_timm, "vit_tiny_patch16_224"),
    "minilm": partial(text_model, "TextEncoding", "bert", **MINILM),
    "gpt2_small": partial(text_model, "CausalLM", "gpt2", **GPT2),
    "llama_small": partial(text_model, "CausalLM", "llama", **LLAMA),
    "whisper_encoder": whisper_encoder,
}


def build(name: str) -> Spec:
    torch.manual_seed(0)
    spec = MODELS[name]()
    spec.module.eval()
    return spec
