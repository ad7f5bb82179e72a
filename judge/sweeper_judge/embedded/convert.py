"""Turn Granite's safetensors into a Q8_0 GGUF, without torch."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

SOURCE_FILES = ("config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors")

_Q8 = gguf.GGMLQuantizationType.Q8_0
_ROWS_AT_ONCE = 4096
_NAMES = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "shared_mlp.output_linear": "ffn_down",
}

Bfloat16 = NDArray[np.uint16]


def convert(source: Path, target: Path, on_progress: Callable[[int, int], None]) -> None:
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)
    weights = dict(_read_safetensors(source / "model.safetensors"))
    done, total = 0, sum(tensor.nbytes for tensor in weights.values())
    for source_name, tensor in weights.items():
        for name, part in _rearrange(source_name, tensor, config):
            if part.ndim == 1:
                writer.add_tensor(f"{name}.weight", _widen(part))
            else:
                writer.add_tensor(f"{name}.weight", _quantize(part), raw_dtype=_Q8)
        done += tensor.nbytes
        on_progress(done, total)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokens = {
        number: (text, gguf.TokenType.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([kind for _, kind in ordered])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template((source / "chat_template.jinja").read_text(encoding="utf-8"))


def _read_safetensors(path: Path) -> Iterator[tuple[str, Bfloat16]]:
    """The safetensors library cannot hand bfloat16 to NumPy, so the bits are mapped directly."""
    data = np.memmap(path, dtype=np.uint8, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        yield name, data[start + begin : start + end].view("<u2").reshape(entry["shape"])


def _rearrange(name: str, tensor: Bfloat16, config: dict[str, Any]) -> list[tuple[str, Bfloat16]]:
    """One source tensor under llama.cpp's names and in its layout."""
    block, part = "", name.removeprefix("model.").removesuffix(".weight")
    if part.startswith("layers."):
        _, layer, part = part.split(".", 2)
        block = f"blk.{layer}."
    if part == "shared_mlp.input_linear":
        gate, up = np.split(tensor, 2)
        return [(f"{block}ffn_gate", gate), (f"{block}ffn_up", up)]
    if part in ("self_attn.q_proj", "self_attn.k_proj"):
        # llama.cpp rotates neighbouring rows of a head, where transformers pairs its two halves.
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    return [(block + _NAMES[part], tensor)]


def _widen(tensor: Bfloat16) -> NDArray[np.float32]:
    return (np.asarray(tensor).astype(np.uint32) << 16).view(np.float32)


def _quantize(tensor: Bfloat16) -> NDArray[np.uint8]:
    starts = range(0, len(tensor), _ROWS_AT_ONCE)
    return np.concatenate(
        [gguf.quantize(_widen(tensor[row : row + _ROWS_AT_ONCE]), _Q8) for row in starts]
    )
