"""llama.cpp, through its C interface."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import llama_cpp as llama
import numpy as np
import safetensors
from numpy.typing import NDArray

from harness import Arrays, Contender
from networks import hub

VERSION = f"llama.cpp (of llama-cpp-python {llama.__version__})"
QUIET = llama.llama_log_callback(lambda *_: None)


def in_pairs(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """llama.cpp turns neighbouring features, where transformers turns the two halves of a head."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def write_floats(source: Path, path: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        bf16 = np.frombuffer(stored["data"], np.uint16).reshape(stored["shape"])
        weight = (bf16.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):
            weight = in_pairs(weight, count)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_quantized(bits: int, path: Path) -> None:
    floats = path.with_suffix(".f32")
    write_floats(hub.model(hub.SMOLLM), floats)
    settings = llama.llama_model_quantize_default_params()
    settings.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_Q{bits}_0")
    if llama.llama_model_quantize(bytes(floats), bytes(path), settings) != 0:
        raise RuntimeError("llama.cpp could not quantise the model")
    floats.unlink()


def set_up(bits: int, threads: int, flash: bool, arrays: Arrays) -> Contender:
    llama.llama_log_set(QUIET, None)
    llama.llama_backend_init()
    path = hub.kept(f"smollm2_q{bits}_0.gguf", partial(write_quantized, bits))
    model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    settings = llama.llama_context_default_params()
    settings.n_ctx = 1024
    settings.n_threads = settings.n_threads_batch = threads
    settings.flash_attn_type = int(flash)
    context = llama.llama_init_from_model(model, settings)
    width = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def scores_after(tokens: list[int]) -> NDArray[Any]:
        ids = (llama.llama_token * len(tokens))(*tokens)
        if llama.llama_decode(context, llama.llama_batch_get_one(ids, len(tokens))) != 0:
            raise RuntimeError("llama.cpp could not decode")
        return np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (1, width))

    def run() -> None:
        llama.llama_memory_clear(llama.llama_get_memory(context), False)
        tokens = arrays["prompt"].tolist()
        for _ in range(int(arrays["count"])):
            tokens = [int(scores_after(tokens).argmax())]

    return Contender(run, {"scores": scores_after(arrays["prompt"].tolist()).copy()})
