"""Turn a Granite or SmolLM3 model's safetensors into a quantized GGUF, without torch."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from sweeper_judge.embedded.model import Model

_Type = gguf.GGMLQuantizationType


class _Family(NamedTuple):
    architecture: str
    pre_tokenizer: str
    matrices: _Type
    file_type: gguf.LlamaFileType


_FAMILIES = {
    "granitemoehybrid": _Family("granite", "dbrx", _Type.Q8_0, gguf.LlamaFileType.MOSTLY_Q8_0),
    "smollm3": _Family("smollm3", "smaug-bpe", _Type.Q4_0, gguf.LlamaFileType.MOSTLY_Q4_0),
}
_ALWAYS_8_BITS = ("token_embd", "attn_v")
# Few enough to stay in the CPU's cache.
_ROWS_AT_ONCE = 64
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
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


@dataclass(frozen=True)
class _Tensor:
    """Where bfloat16 weights lie. Mapping the files instead would make all of them resident."""

    name: str
    path: Path
    offset: int
    shape: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return 2 * math.prod(self.shape)


def convert(
    model: Model, folder: Path, target: Path, on_progress: Callable[[int, int], None]
) -> None:
    """One tensor is in memory at a time."""
    config = json.loads((folder / "config.json").read_bytes())
    family = _FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, family.architecture)
    _add_shape(writer, family, config)
    _add_tokenizer(writer, family, folder, config)
    writer.add_chat_template(model.template or (folder / "chat_template.jinja").read_text("utf-8"))
    shards = [folder / file.name for file in model.sources if file.name.endswith(".safetensors")]
    tensors = [part for shard in shards for whole in _list(shard) for part in _renamed(whole)]
    for tensor in tensors:
        kind = _stored_as(tensor, family)
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
        writer.add_tensor_info(f"{tensor.name}.weight", tensor.shape, np.dtype("f4"), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done, total = 0, sum(tensor.nbytes for tensor in tensors)
    for tensor in tensors:
        writer.write_tensor_data(_quantize(_read(tensor, config), _stored_as(tensor, family)))
        done += tensor.nbytes
        on_progress(done, total)
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, family: _Family, config: dict[str, Any]) -> None:
    granite = family.architecture == "granite"
    writer.add_file_type(family.file_type)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(
        config["shared_intermediate_size" if granite else "intermediate_size"]
    )
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if granite:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, family: _Family, folder: Path, config: dict[str, Any]
) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {
        number: (text, gguf.TokenType.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([kind for _, kind in ordered])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)


def _list(path: Path) -> Iterator[_Tensor]:
    """The safetensors library cannot hand bfloat16 to NumPy, so the format is read directly."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        yield _Tensor(name, path, start + entry["data_offsets"][0], tuple(entry["shape"]))


def _renamed(tensor: _Tensor) -> list[_Tensor]:
    """One source tensor as those that llama.cpp knows."""
    block, part = "", tensor.name.removeprefix("model.").removesuffix(".weight")
    if part.startswith("layers."):
        _, layer, part = part.split(".", 2)
        block = f"blk.{layer}."
    if part == "shared_mlp.input_linear":
        rows, columns = tensor.shape
        gate = replace(tensor, name=f"{block}ffn_gate", shape=(rows // 2, columns))
        return [gate, replace(gate, name=f"{block}ffn_up", offset=gate.offset + gate.nbytes)]
    return [replace(tensor, name=block + _NAMES[part])]


def _stored_as(tensor: _Tensor, family: _Family) -> _Type:
    if len(tensor.shape) == 1:
        return _Type.F32
    return _Type.Q8_0 if tensor.name.endswith(_ALWAYS_8_BITS) else family.matrices


def _read(tensor: _Tensor, config: dict[str, Any]) -> NDArray[np.uint16]:
    bits = np.fromfile(tensor.path, "<u2", math.prod(tensor.shape), offset=tensor.offset)
    if tensor.name.endswith(("attn_q", "attn_k")):
        # llama.cpp rotates neighbouring rows of a head, where transformers pairs its two halves.
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        bits = bits.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2)
    return bits.reshape(-1, tensor.shape[-1])


def _quantize(bits: NDArray[np.uint16], kind: _Type) -> NDArray[Any]:
    pieces = (bits[row : row + _ROWS_AT_ONCE] for row in range(0, len(bits), _ROWS_AT_ONCE))
    widened = ((piece.astype(np.uint32) << 16).view(np.float32) for piece in pieces)
    return np.concatenate([gguf.quantize(piece, kind) for piece in widened])
