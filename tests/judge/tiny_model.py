"""A made-up model of a real family, small enough to convert and serve in a moment, and its hub."""

import hashlib
import json
from dataclasses import replace

import numpy as np

from sweeper_judge.embedded.model import DEFAULT, SMOLLM3, PinnedFile

WIDTH, HEADS, INNER = 64, 2, 96
_SPECIAL = ["<|im_start|>", "<|im_end|>"]
_ADDED = [*_SPECIAL, "<think>", "</think>", "<tool_call>", "</tool_call>"]


def _tokenizer():
    """A token a byte, spelt as byte-level BPE spells them."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [chr(code) for code in (*visible, *range(256, 512 - len(visible)))]
    vocab = {text: number for number, text in enumerate([*letters, "ĠĠ"])}
    added = [
        {"id": number, "content": text, "special": text in _SPECIAL}
        for number, text in enumerate(_ADDED, len(vocab))
    ]
    return {"model": {"vocab": vocab, "merges": [["Ġ", "Ġ"]]}, "added_tokens": added}


def _safetensors(weights):
    header, data = {"__metadata__": {}}, b""
    for name, values in weights.items():
        bits = (values.view("u4") >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(bits)]
        header[f"model.{name}.weight"] = {"shape": values.shape, "data_offsets": offsets}
        data += bits
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


class TinyModel:
    def __init__(self, like=SMOLLM3):
        granite, words = like is DEFAULT, 257 + len(_ADDED)
        config = {
            "model_type": "granitemoehybrid" if granite else "smollm3",
            "shared_intermediate_size" if granite else "intermediate_size": INNER,
            **{"vocab_size": words, "hidden_size": WIDTH, "max_position_embeddings": 16384},
            **{"num_hidden_layers": 1, "num_attention_heads": HEADS, "num_key_value_heads": 1},
            **{"rope_theta": 1e4, "rms_norm_eps": 1e-6, "logits_scaling": 4.0},
            **{f"{part}_multiplier": 0.5 for part in ("attention", "embedding", "residual")},
            **{f"{part}_token_id": 258 for part in ("bos", "eos", "pad")},
        }
        up, down = (INNER, WIDTH), (WIDTH, INNER)
        layer = {
            **dict.fromkeys(("input_layernorm", "post_attention_layernorm"), (WIDTH,)),
            **dict.fromkeys(("self_attn.q_proj", "self_attn.o_proj"), (WIDTH, WIDTH)),
            **dict.fromkeys(("self_attn.k_proj", "self_attn.v_proj"), (WIDTH // HEADS, WIDTH)),
        }
        if granite:
            layer["shared_mlp.input_linear"] = (2 * INNER, WIDTH)
            layer["shared_mlp.output_linear"] = down
        else:
            layer |= {"mlp.gate_proj": up, "mlp.up_proj": up, "mlp.down_proj": down}
        shapes = {"embed_tokens": (words, WIDTH), "norm": (WIDTH,)}
        shapes |= {f"layers.0.{name}": shape for name, shape in layer.items()}
        random = np.random.default_rng(0)
        self.weights = {name: random.uniform(-1, 1, to).astype("f4") for name, to in shapes.items()}
        named = list(self.weights.items())
        self.files = {
            "config.json": json.dumps(config).encode(),
            "tokenizer.json": json.dumps(_tokenizer()).encode(),
            "chat_template.jinja": b"{% for m in messages %}{{ m.content }}{% endfor %}",
            "1.safetensors": _safetensors(dict(named[:5])),
            "2.safetensors": _safetensors(dict(named[5:])),
        }
        sources = tuple(
            PinnedFile(name, len(content), hashlib.sha256(content).hexdigest())
            for name, content in self.files.items()
        )
        self.model = replace(like, sources=sources, converted_bytes=100_000)
        self.mishaps = []
        """These answer the next requests for the first shard: f(handler, status, content)."""
        self.starts = []
        """The byte at which each of those requests began."""

    def serve(self, handler):
        name = handler.path.rpartition("/")[2]
        if name not in self.files:
            return handler.answer(404, b"")
        start = int(handler.headers.get("range", "bytes=0-")[6:-1])
        content, status = self.files[name][start:], 206 if start else 200
        if name == "1.safetensors":
            self.starts.append(start)
            if self.mishaps:
                return self.mishaps.pop(0)(handler, status, content)
        return handler.answer(status, content)


def dropped(handler, status, content):
    handler.answer(status, content[:1000], {"Content-Length": len(content)})


def stalled(handler, status, content):
    dropped(handler, status, content)
    handler.server.closing.wait()
