"""Architectures that nobody tuned taper for, as torchvision, timm and transformers build them.

`build(name)` gives the same seeded model and inputs every time, for any name in ARCHITECTURES.
"""

import zlib
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.utils import _pytree as pytree

DYNAMIC = torch.export.Dim.DYNAMIC
VOCABULARY = 2000


@dataclass
class Spec:
    module: nn.Module
    inputs: list[tuple[torch.Tensor, ...]]  # the first is exported with, and the last is the one to time
    dynamic: tuple | None = None  # torch.export's dynamic_shapes


class ByKeyword(nn.Module):
    """Calls a model of transformers, and returns its main result."""

    def __init__(self, model, *keywords):
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *x):
        return self.model(**dict(zip(self.keywords, x, strict=True)))[0]


def images(model, size, batches=(1,)):
    inputs = [(torch.randn(batch, 3, size, size),) for batch in batches]
    return Spec(model, inputs, ({0: DYNAMIC},) if len(batches) > 1 else None)


def from_torchvision(name, size=128, batches=(1,), **options):
    import torchvision

    return images(torchvision.models.get_model(name, **options), size, batches)


def from_timm(name, size=128, batches=(1,), **options):
    import timm

    return images(timm.create_model(name, **options), size, batches)


def swin_v2():
    from torchvision.models import swin_transformer as swin

    parts = {"block": swin.SwinTransformerBlockV2, "downsample_layer": swin.PatchMergingV2}
    return images(swin.SwinTransformer([4, 4], 48, [2, 2], [3, 6], [7, 7], **parts), 128)


def from_transformers(head, kind, keywords, **options):
    import transformers

    config = transformers.AutoConfig.for_model(kind, **options)
    return ByKeyword(getattr(transformers, f"AutoModel{head}").from_config(config), *keywords)


def tokens(batch, length):
    """All rows but the first are half padding."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1:, length // 2 :] = 0
    return torch.randint(5, VOCABULARY, (batch, length)), mask


WIDTHS = {"hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
STACK = WIDTHS | {"intermediate_size": 768}
GROUPED = STACK | {"num_key_value_heads": 2, "head_dim": 64}
TWO_STACKS = {"d_model": 256} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 768}.items()
}
TEXT = {"vocab_size": VOCABULARY, "pad_token_id": 0, "use_cache": False}
WAVE_FRONT = {"conv_dim": (64,) * 7, "num_conv_pos_embeddings": 32}


def text(head, kind, shapes=((2, 16), (3, 37), (1, 128)), **options):
    model = from_transformers(head, kind, ("input_ids", "attention_mask"), **TEXT, **options)
    dynamic = (({0: DYNAMIC, 1: DYNAMIC},) * 2,) if len(shapes) > 1 else None
    return Spec(model, [tokens(*shape) for shape in shapes], dynamic)


encoder = partial(text, "")
decoder = partial(text, "ForCausalLM")


def translator(kind, **options):
    keywords = ("input_ids", "attention_mask", "decoder_input_ids")
    model = from_transformers("ForSeq2SeqLM", kind, keywords, **TEXT, **options)
    shapes = ((2, 16, 9), (3, 21, 30), (1, 96, 48))
    inputs = [(*tokens(batch, source), tokens(batch, target)[0]) for batch, source, target in shapes]
    return Spec(model, inputs, (({0: DYNAMIC, 1: DYNAMIC},) * 3,))


def pictures(head, kind, size=128, **options):
    return images(from_transformers(head, kind, ("pixel_values",), **options), size)


def waves(kind, lengths=(16000,), **options):
    model = from_transformers("ForCTC", kind, ("input_values",), **STACK, **WAVE_FRONT, **options)
    dynamic = (({1: DYNAMIC},),) if len(lengths) > 1 else None
    return Spec(model, [(torch.randn(1, length),) for length in lengths], dynamic)


def transcriber(kind, keyword, shape, **options):
    model = from_transformers("ForSpeechSeq2Seq", kind, (keyword, "decoder_input_ids"), **TEXT, **options)
    inputs = [(torch.randn(shape), tokens(1, length)[0]) for length in (5, 24)]
    return Spec(model, inputs, ((None, {1: DYNAMIC}),))


def detr():
    import transformers

    backbone = transformers.ResNetConfig(
        depths=[1, 1, 1], hidden_sizes=[64, 128, 256], embedding_size=32, out_features=["stage3"]
    )
    return pictures("ForObjectDetection", "detr", backbone_config=backbone, num_queries=20, **TWO_STACKS)


ARCHITECTURES = {
    # Classification
    "convnext_v2": partial(from_timm, "convnextv2_atto", batches=(2, 1)),
    "densenet": partial(from_timm, "densenet121", block_config=(3, 4, 6, 4)),
    "edgenext": partial(from_timm, "edgenext_xx_small"),
    "efficientnet": partial(from_timm, "tf_efficientnet_b0", global_pool="max"),
    "googlenet": partial(from_torchvision, "googlenet", aux_logits=False, init_weights=False),
    "maxvit": partial(from_timm, "maxvit_pico_rw_256", img_size=128, depths=(1, 1, 1, 1)),
    "mixer": partial(from_timm, "mixer_s16_224", img_size=128),
    "mobilevit": partial(from_timm, "mobilevit_xxs"),
    "nfnet": partial(from_timm, "test_nfnet", batches=(2, 1)),
    "regnet": partial(from_torchvision, "regnet_y_400mf"),
    "shufflenet": partial(from_torchvision, "shufflenet_v2_x1_0"),
    "squeezenet": partial(from_torchvision, "squeezenet1_1", batches=(2, 1)),
    "swin_v2": swin_v2,
    # Segmentation and detection
    "deeplab_v3": partial(from_torchvision, "deeplabv3_mobilenet_v3_large", weights_backbone=None),
    "lraspp": partial(from_torchvision, "lraspp_mobilenet_v3_large", weights_backbone=None),
    "segformer": partial(pictures, "ForSemanticSegmentation", "segformer", depths=[1] * 4, num_labels=19),
    "detr": detr,
    # Speech
    "wav2vec2": partial(waves, "wav2vec2", lengths=(4000, 16000)),
    "wavlm": partial(waves, "wavlm"),
    "conformer": partial(waves, "wav2vec2-conformer", vocab_size=32),
    "whisper": partial(
        transcriber, "whisper", "input_features", (1, 80, 400), max_source_positions=200, **TWO_STACKS
    ),
    "speech_to_text": partial(transcriber, "speech_to_text", "input_features", (1, 200, 80), **TWO_STACKS),
    # Text encoders
    "deberta_v2": partial(
        encoder,
        "deberta-v2",
        relative_attention=True,
        position_buckets=32,
        pos_att_type=["p2c", "c2p"],
        **STACK,
    ),
    "modernbert": partial(encoder, "modernbert", local_attention=16, **STACK),
    # Encoder-decoder
    "bart": partial(translator, "bart", **TWO_STACKS),
    "pegasus": partial(translator, "pegasus", **TWO_STACKS),
    "t5": partial(translator, "t5", d_model=256, d_ff=768, num_layers=2, num_heads=4),
    # Decoder-only
    "bloom": partial(decoder, "bloom", **WIDTHS),
    "falcon": partial(decoder, "falcon", **WIDTHS),
    "gemma2": partial(decoder, "gemma2", sliding_window=12, **GROUPED),
    "gpt_neox": partial(decoder, "gpt_neox", **STACK),
    "mamba": partial(decoder, "mamba", shapes=((1, 12),), hidden_size=256, num_hidden_layers=2),
    "mixtral": partial(decoder, "mixtral", shapes=((2, 32),), num_local_experts=4, **GROUPED),
    "opt": partial(decoder, "opt", ffn_dim=768, word_embed_proj_dim=128, **WIDTHS),
    "qwen3": partial(decoder, "qwen3", **GROUPED),
}


def seed_weights(model):
    """Libraries start with zero biases, tiny matrices and muted branches, all of which would hide faults."""
    for name, weight in model.named_parameters():
        if weight.dim() > 1 and len(weight) > 1 and weight[0].numel() > 1:
            gain = 2 if weight.dim() == 4 else 1  # for the ReLU after a convolution
            weight.normal_(std=(gain / weight[0].numel()) ** 0.5)
        elif name.endswith("bias"):
            weight.normal_(std=0.1)
        elif len(weight.unique()) == 1:
            weight.uniform_(0.5, 1)


def calibrate_batch_norms(spec):
    norms = [part for part in spec.module.modules() if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d)]
    if not norms:
        return
    for norm in norms:
        norm.train().momentum = None
    spec.module(*(torch.randn(4, *x.shape[1:]) for x in spec.inputs[0]))
    for norm in norms:
        # Four samples can give a variance near zero, which would magnify rounding errors.
        norm.eval().running_var.add_(norm.running_var.mean() / 4)


def build(name, makers=ARCHITECTURES):
    torch.manual_seed(zlib.crc32(name.encode()))
    spec = makers[name]()
    spec.module.eval()
    with torch.no_grad():
        seed_weights(spec.module)
        calibrate_batch_norms(spec)
    return spec


def require_lively(spec):
    """A result that hardly depends on the input would agree with almost any runtime."""
    first, *others = spec.inputs[0]
    with torch.no_grad():
        usual, mirrored = (pytree.tree_leaves(spec.module(x, *others))[0] for x in (first, first.flip(-1)))
    change = float((usual - mirrored).norm() / usual.norm())
    if not change > 0.01:
        raise ValueError(f"mirroring the input changes the result by only {change:.1e}")
