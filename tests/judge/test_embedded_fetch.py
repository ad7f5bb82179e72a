"""Downloading and converting, with made-up weights and a hub on loopback."""

import shutil
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
from huggingface_hub import constants

from sweeper_judge.embedded import download
from sweeper_judge.embedded.fetch import fetch
from sweeper_judge.embedded.model import DEFAULT, SMOLLM3, cached_path
from sweeper_judge.protocol import JudgeError
from tests.judge.tiny_model import HEADS, INNER, WIDTH, TinyModel, dropped


@pytest.fixture
def tiny(request, server, monkeypatch, tmp_path):
    monkeypatch.setenv("SWEEPER_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(download, "_WAITS", (0,))
    tiny = TinyModel(getattr(request, "param", SMOLLM3))
    server.script = [tiny.serve]
    return tiny


def fetched(model, said=None):
    said = [] if said is None else said
    return fetch(model, lambda *progress: said.append(progress), said.append)


def staging():
    return cached_path(SMOLLM3).with_suffix(".partial")


def failing(handler, status, content):
    handler.answer(503, b"")


def damaged(handler, status, content):
    handler.answer(status, content[::-1])


def interrupt(tiny):
    tiny.mishaps = [dropped, failing]
    with pytest.raises(JudgeError, match=r"HTTP 503.*goes on from what has arrived"):
        fetched(tiny.model)
    tiny.starts.clear()


@pytest.mark.parametrize("tiny", [DEFAULT, SMOLLM3], indirect=True, ids=["granite", "smollm3"])
def test_each_weight_arrives_in_llama_cpps_place_and_precision(tiny):
    stored = {t.name.split(".")[-2]: t for t in gguf.GGUFReader(fetched(tiny.model)).tensors}
    given = {name.rpartition(".")[2]: values for name, values in tiny.weights.items()}
    both = given.get("input_linear")
    half = WIDTH // HEADS // 2
    turned = [h * 2 * half + i + j for h in range(HEADS) for i in range(half) for j in (0, half)]
    most = "Q4_0" if both is None else "Q8_0"
    expected = {
        "token_embd": ("Q8_0", given["embed_tokens"]),
        "output_norm": ("F32", given["norm"]),
        "attn_norm": ("F32", given["input_layernorm"]),
        "ffn_norm": ("F32", given["post_attention_layernorm"]),
        "attn_q": (most, given["q_proj"][turned]),
        "attn_k": (most, given["k_proj"][turned[: 2 * half]]),
        "attn_v": ("Q8_0", given["v_proj"]),
        "attn_output": (most, given["o_proj"]),
        "ffn_gate": (most, given["gate_proj"] if both is None else both[:INNER]),
        "ffn_up": (most, given["up_proj"] if both is None else both[INNER:]),
        "ffn_down": (most, given["down_proj" if both is None else "output_linear"]),
    }
    assert stored.keys() == expected.keys()
    for name, (kind, values) in expected.items():
        assert stored[name].tensor_type.name == kind
        restored = gguf.dequantize(stored[name].data, stored[name].tensor_type)
        np.testing.assert_allclose(restored, values, atol=0.13 if kind == "Q4_0" else 0.01)


def test_a_download_is_announced_shows_progress_and_happens_once(tiny, server, tmp_path):
    said, total = [], tiny.model.download_bytes
    target = fetched(tiny.model, said)
    assert "SmolLM3-3B is a download of" in said[0]
    assert said[1] == ("Downloading SmolLM3-3B", 0, total)
    assert ("Downloading SmolLM3-3B", total, total) in said
    assert said[-1] == ("Converting SmolLM3-3B", said[-1][2], said[-1][2])
    assert set(tmp_path.iterdir()) <= {target, target.with_suffix(".lock")}
    server.requests.clear()
    assert fetched(tiny.model) == target
    assert server.requests == []


def test_a_full_disk_is_found_before_any_request(tiny, server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=7e9))
    with pytest.raises(JudgeError, match=r"needs 8.1 GB more, and 7.0 GB is free.* of 6.2 GB"):
        fetched(SMOLLM3)
    assert server.requests == []
    assert not staging().exists()


def test_dropped_connections_go_on_for_as_long_as_they_get_further(tiny):
    tiny.mishaps = [dropped] * 3
    assert fetched(tiny.model).exists()
    assert tiny.starts == [0, 1000, 2000, 3000]


def test_the_next_run_needs_only_the_rest_and_room_for_it(tiny, monkeypatch):
    interrupt(tiny)
    room = tiny.model.download_bytes + tiny.model.converted_bytes - 1000
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=room))
    assert fetched(tiny.model).exists()
    assert tiny.starts == [1000]


def test_a_hub_that_ignores_the_range_is_read_from_the_start(tiny):
    tiny.mishaps = [dropped, lambda handler, *_: handler.answer(200, tiny.files["1.safetensors"])]
    assert fetched(tiny.model).exists()
    assert tiny.starts == [0, 1000]


@pytest.mark.parametrize(("size", "starts"), [(1000, [1000, 0]), (10**6, [0])])
def test_a_piece_damaged_on_disk_is_downloaded_again(tiny, size, starts):
    sound = fetched(tiny.model).read_bytes()
    cached_path(tiny.model).unlink()
    interrupt(tiny)
    (staging() / "1.safetensors").write_bytes(bytes(size))
    assert fetched(tiny.model).read_bytes() == sound
    assert tiny.starts == starts


def test_a_hub_with_other_bytes_gives_no_model(tiny):
    tiny.mishaps = [damaged] * 2
    with pytest.raises(JudgeError, match=r"1\.safetensors arrived damaged twice"):
        fetched(tiny.model)
    assert not cached_path(tiny.model).exists()
    assert not (staging() / "1.safetensors").exists()


def test_offline_mode_sends_nothing(tiny, server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(JudgeError, match="HF_HUB_OFFLINE is set"):
        fetched(tiny.model)
    assert server.requests == []


@pytest.mark.parametrize("linked", [False, True])
def test_a_strangers_folder_in_the_stagings_place_is_left_alone(tiny, tmp_path, linked):
    theirs = tmp_path / "theirs" if linked else staging()
    theirs.mkdir()
    (theirs / "config.json").write_text("mine")
    if linked:
        staging().symlink_to(theirs)
    with pytest.raises(JudgeError, match="sweeper did not make it"):
        fetched(tiny.model)
    assert [(file.name, file.read_text()) for file in theirs.iterdir()] == [("config.json", "mine")]


def test_a_download_left_beside_its_model_is_removed_but_not_a_strangers_file(tiny):
    interrupt(tiny)
    (staging() / "notes.txt").touch()
    cached_path(tiny.model).touch()
    fetched(tiny.model)
    assert [file.name for file in staging().iterdir()] == ["notes.txt"]
