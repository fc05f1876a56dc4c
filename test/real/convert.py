"""Converts SmolLM2 from safetensors to an 8-bit GGUF file. Usage: convert.py MODEL_FOLDER OUTPUT_FILE

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (gives NumPy the bfloat16 type that the weights have)
import numpy as np
from safetensors import safe_open

QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def add_architecture(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def interleave_halves(weights, heads):
    """Rotary embeddings pair the two halves of a head in Transformers, and neighbouring rows in llama.cpp."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tensors(writer, config, tensors):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source in tensors.keys():
        name = names.get_name(source, try_suffixes=[".weight"])
        weights = tensors.get_tensor(source).astype(np.float32)
        if name.endswith("attn_q.weight"):
            weights = interleave_halves(weights, config["num_attention_heads"])
        if name.endswith("attn_k.weight"):
            weights = interleave_halves(weights, config["num_key_value_heads"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION)


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    with safe_open(folder / "model.safetensors", "numpy") as tensors:
        add_tensors(writer, config, tensors)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
