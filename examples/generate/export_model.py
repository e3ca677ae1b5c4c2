"""Exports a Hugging Face language model, an encoder-decoder or Whisper, with its key-value cache in buffers.

example: python examples/generate/export_model.py HuggingFaceTB/SmolLM2-135M-Instruct -o smol.pt2
"""

import argparse
from pathlib import Path

import torch
import transformers as hf
from torch import nn
from torch.export import Dim, ExportedProgram
from torch.export.pt2_archive._package import package_pt2
from transformers.integrations import executorch


def export_language_model(model: hf.PreTrainedModel, slots: int) -> dict[str, ExportedProgram]:
    model.generation_config = hf.GenerationConfig(
        use_cache=True, cache_implementation="static", cache_config={"batch_size": 1, "max_cache_len": slots}
    )
    # Without a dynamic length, the prompt would go one id at a time.
    count = Dim("count", max=slots - 1)
    shapes = {"input_ids": {1: count}, "cache_position": {0: count}}
    example = torch.tensor([[1, 2, 3]])
    return {"model": executorch.convert_and_export_with_cache(model, example, torch.arange(3), shapes)}


def export_text_to_text(model: hf.PreTrainedModel, slots: int) -> dict[str, ExportedProgram]:
    both = executorch.Seq2SeqLMExportableModule(model, max_cache_length=slots).export()
    return {"encoder": both.exported_encoder, "decoder": both.exported_decoder}


class WhisperPart(nn.Module):
    """The encoder writes the keys and values of the sound into these buffers, and the decoder reads them."""

    def __init__(self, config: hf.WhisperConfig) -> None:
        super().__init__()
        heads = config.decoder_attention_heads
        shape = (1, heads, config.max_source_positions, config.d_model // heads)
        for i in range(config.decoder_layers):
            self.register_buffer(f"sound_keys_{i}", torch.zeros(shape))
            self.register_buffer(f"sound_values_{i}", torch.zeros(shape))

    def sound(self, i: int) -> tuple[torch.Tensor, torch.Tensor]:
        return getattr(self, f"sound_keys_{i}"), getattr(self, f"sound_values_{i}")


class WhisperEncoder(WhisperPart):
    def __init__(self, model: hf.PreTrainedModel) -> None:
        super().__init__(model.config)
        self.encoder = model.get_encoder()
        self.projections = nn.ModuleList(
            nn.ModuleList([layer.encoder_attn.k_proj, layer.encoder_attn.v_proj])
            for layer in model.get_decoder().layers
        )

    def forward(self, input_features: torch.Tensor) -> None:
        states = self.encoder(input_features).last_hidden_state
        for i, pair in enumerate(self.projections):
            for project, buffer in zip(pair, self.sound(i), strict=True):
                buffer.copy_(project(states).unflatten(-1, (buffer.shape[1], -1)).transpose(1, 2))


class WhisperDecoder(WhisperPart):
    def __init__(self, model: hf.PreTrainedModel, slots: int) -> None:
        config = model.config
        super().__init__(config)
        self.decoder, self.head = model.get_decoder(), model.proj_out
        heads = config.decoder_attention_heads
        shape = (1, heads, slots, config.d_model // heads)
        for i in range(config.decoder_layers):
            self.register_buffer(f"keys_{i}", torch.zeros(shape))
            self.register_buffer(f"values_{i}", torch.zeros(shape))
        suppressed = torch.tensor(model.generation_config.suppress_tokens or [], dtype=torch.int64)
        self.register_buffer("bias", torch.zeros(config.vocab_size).index_fill(0, suppressed, -torch.inf))

    def forward(self, input_ids: torch.Tensor, cache_position: torch.Tensor) -> torch.Tensor:
        text, sound = [], []
        for i in range(len(self.decoder.layers)):
            text.append(static_layer(getattr(self, f"keys_{i}"), getattr(self, f"values_{i}")))
            text[i].cumulative_length = cache_position[0].clone()
            sound.append(static_layer(*self.sound(i)))
            sound[i].cumulative_length = sound[i].max_cache_len
        cache = hf.EncoderDecoderCache(hf.Cache(layers=text), hf.Cache(layers=sound))
        # The states only switch cross-attention on: its keys and values are in the cache.
        states = self.decoder(input_ids, encoder_hidden_states=torch.empty(0), past_key_values=cache)
        return self.head(states.last_hidden_state) + self.bias


def static_layer(keys: torch.Tensor, values: torch.Tensor) -> hf.StaticLayer:
    layer = hf.StaticLayer(keys.shape[2])
    layer.keys, layer.values, layer.is_initialized = keys, values, True
    layer.dtype, layer.device = keys.dtype, keys.device
    return layer


def export_whisper(model: hf.PreTrainedModel, slots: int) -> dict[str, ExportedProgram]:
    config = model.config
    slots = min(slots, config.max_target_positions)
    features = torch.zeros(1, config.num_mel_bins, 2 * config.max_source_positions)
    count = Dim("count", max=slots - 1)
    return {
        "encoder": torch.export.export(WhisperEncoder(model), (features,)),
        "decoder": torch.export.export(
            WhisperDecoder(model, slots),
            (torch.tensor([[1, 2, 3]]), torch.arange(3)),
            dynamic_shapes=({1: count}, {0: count}),
        ),
    }


@torch.no_grad()
def export(name: str, path: Path, slots: int, dtype: str) -> None:
    config = hf.AutoConfig.from_pretrained(name)
    if isinstance(config, hf.WhisperConfig):
        programs = export_whisper(hf.AutoModelForSpeechSeq2Seq.from_pretrained(name, dtype="float32"), slots)
    elif config.is_encoder_decoder:
        programs = export_text_to_text(hf.AutoModelForSeq2SeqLM.from_pretrained(name, dtype="float32"), slots)
    else:
        programs = export_language_model(hf.AutoModelForCausalLM.from_pretrained(name, dtype=dtype), slots)
    package_pt2(path, exported_programs=programs, extra_files={"name": name})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", help="on huggingface.co, or a folder")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--slots", type=int, default=2048, help="the most ids that the cache holds")
    parser.add_argument("--dtype", default="bfloat16", help="of a language model; the others are float32")
    args = parser.parse_args()
    export(args.name, args.output, args.slots, args.dtype)


if __name__ == "__main__":
    main()
