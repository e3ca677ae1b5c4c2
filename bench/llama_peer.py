"""llama.cpp as a peer, through the C API of PyPI's llama-cpp-python, which is compiled for this CPU."""

import ctypes
import functools
import importlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from records import CACHE

PACKAGE = "llama-cpp-python==0.3.23"
SLOTS = 2048


@functools.cache
def api() -> Any:
    site = CACHE / PACKAGE
    if not site.exists():
        install: list[str | Path] = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site]
        # GCC 12 takes the stores that set up AMX for dead ones, and the first product then dies of SIGILL.
        settings = {"CMAKE_ARGS": "-DLLAVA_BUILD=OFF -DGGML_NATIVE=ON", "CXXFLAGS": "-fno-tree-dse -fno-dse"}
        subprocess.check_call([*install, PACKAGE, "diskcache", "gguf"], env=os.environ | settings)
    sys.path.append(str(site))
    module = importlib.import_module("llama_cpp")
    module._logger.set_verbose(False)
    return module


def write_gguf(model: Any, file: Path) -> None:
    """In float16, of a model of Llama's architecture."""
    api()
    gguf = importlib.import_module("gguf")
    config, out = model.config, gguf.GGUFWriter(file, "llama")
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    out.add_context_length(config.max_position_embeddings)
    out.add_embedding_length(config.hidden_size)
    out.add_block_count(config.num_hidden_layers)
    out.add_feed_forward_length(config.intermediate_size)
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_rope_freq_base(config.rope_parameters["rope_theta"])
    out.add_layer_norm_rms_eps(config.rms_norm_eps)
    out.add_tokenizer_model("no_vocab")
    out.add_vocab_size(config.vocab_size)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        # llama.cpp rotates neighbouring pairs, not halves.
        if count := heads.get(name.split(".")[-2]):
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        out.add_tensor(names.get_name(name, (".weight",)), weight.astype("f2" if weight.ndim == 2 else "f4"))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def quantize(source: Path, kind: str, target: Path) -> None:
    settings = api().llama_model_quantize_default_params()
    settings.ftype = getattr(api(), f"LLAMA_FTYPE_MOSTLY_{kind}")
    api().llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings))


class LlamaCpp:
    def __init__(self, file: Path, threads: int, flash: bool = True) -> None:
        self.model = api().llama_model_load_from_file(bytes(file), api().llama_model_default_params())
        settings = api().llama_context_default_params()
        settings.n_ctx, settings.n_threads, settings.n_threads_batch = SLOTS, threads, threads
        settings.flash_attn_type = int(flash)
        self.context = api().llama_init_from_model(self.model, settings)
        self.batch = api().llama_batch_init(SLOTS, 0, 1)

    def call(self, tokens: list[int], first: int, count: int) -> "LlamaCpp":
        """Computes the logits of each token."""
        batch = self.batch
        api().llama_memory_seq_rm(api().llama_get_memory(self.context), 0, first, -1)
        batch.n_tokens = count
        for k in range(count):
            batch.token[k], batch.pos[k] = tokens[first + k], first + k
            batch.n_seq_id[k], batch.seq_id[k][0], batch.logits[k] = 1, 0, 1
        if api().llama_decode(self.context, batch):
            sys.exit("llama_decode fails")
        return self

    def close(self) -> None:
        api().llama_free(self.context)
        api().llama_model_free(self.model)
