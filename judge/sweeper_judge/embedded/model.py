"""The models that sweeper can fetch and serve, and where they are kept."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

CONTEXT_TOKENS = 16384
TEMPERATURE = 0.7

# A third of the speeds on two idle cores, since a long prompt and a busy machine are both slower.
_READ_A_SECOND = 10
_WRITTEN_A_SECOND = 5
_BYTES_A_TOKEN = 3

# After a call, llama.cpp's grammar allows only calls and white space, so a model that meant to go
# on in words writes blank lines up to its cap.
_BLANK_LINES = tuple(f"\n{blank}" * 4 + "\n" for blank in ("", " ", "  ", "\t"))


class PinnedFile(NamedTuple):
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Model:
    title: str
    name: str
    """As served, stamped and stored. Converting it differently needs a new name."""
    repository: str
    revision: str
    sources: tuple[PinnedFile, ...]
    converted_bytes: int
    memory_gb: float
    prompt_cache_mib: int
    temperature: float
    max_output_tokens: int
    template_file: str | None = None
    """A chat template in this folder, in place of the repository's."""
    call_bias: tuple[int, float] | None = None
    """The token that opens a call, and what is added to its logit while tools are offered."""
    ends_at: tuple[str, ...] = _BLANK_LINES
    """What ends a reply while tools are offered."""
    slow: bool = False
    """Reading a prompt can take minutes, which deadlines must allow for."""

    @property
    def download_bytes(self) -> int:
        return sum(source.size for source in self.sources)

    @property
    def template(self) -> str | None:
        if not self.template_file:
            return None
        return Path(__file__).with_name(self.template_file).read_text(encoding="utf-8")

    def allowance(self, request_bytes: int | None = None, output_cap: int | None = None) -> float:
        """The seconds that an answer gets beyond its deadline; by default, with a full context."""
        if not self.slow:
            return 0
        tokens = CONTEXT_TOKENS if request_bytes is None else request_bytes // _BYTES_A_TOKEN
        read = min(tokens, CONTEXT_TOKENS)
        written = min(output_cap or self.max_output_tokens, CONTEXT_TOKENS)
        return read // _READ_A_SECOND + written // _WRITTEN_A_SECOND


DEFAULT = Model(
    title="Granite 350M",
    name="granite-4.0-350m-q8_0",
    repository="ibm-granite/granite-4.0-350m",
    revision="bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    sources=(
        PinnedFile(
            "config.json", 1_764, "089690e22b9eafadcdd385afa5b6f3ea2446674ff5398c71df23be059d7c795d"
        ),
        PinnedFile(
            "tokenizer.json",
            7_153_421,
            "e2bad66439538cb4d5a7580680932432ed9ece9d3b8577e675512bdf11599253",
        ),
        PinnedFile(
            "chat_template.jinja",
            6_418,
            "9524df67b77a7b25a2dfee898f75b316a157eb9d855b51e32aeac79d7c8a83ce",
        ),
        PinnedFile(
            "model.safetensors",
            704_786_224,
            "21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc",
        ),
    ),
    converted_bytes=379_000_000,
    memory_gb=1.7,
    prompt_cache_mib=512,
    temperature=TEMPERATURE,
    max_output_tokens=256,
)
SMOLLM3 = Model(
    title="SmolLM3-3B",
    name="smollm3-3b-q4_0",
    repository="HuggingFaceTB/SmolLM3-3B",
    revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    sources=(
        PinnedFile(
            "config.json", 1_915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"
        ),
        PinnedFile(
            "tokenizer.json",
            17_208_819,
            "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        ),
        PinnedFile(
            "model-00001-of-00002.safetensors",
            4_966_315_264,
            "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        ),
        PinnedFile(
            "model-00002-of-00002.safetensors",
            1_183_919_744,
            "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        ),
    ),
    converted_bytes=1_889_000_000,
    memory_gb=5,
    # A token takes 72 KiB, so this is just over one whole context.
    prompt_cache_mib=1280,
    # Low, since the tag that opens a call is seldom far ahead of the first word of an answer.
    temperature=0.3,
    max_output_tokens=1024,
    template_file="smollm3.jinja",
    # Without it, many calls are written as text. Stronger words in the template draw false calls.
    call_bias=(128015, 2.5),
    # It often means to explain its call, and in place of words repeats the call up to its cap.
    # llama.cpp allows that even with `parallel_tool_calls` off, and reads a call without this tag.
    ends_at=("</tool_call>",),
    slow=True,
)
MODELS = {"": DEFAULT, "smollm3-3b": SMOLLM3}
"""The built-in models, by what follows `embedded:`."""


def named(judge: str) -> Model | None:
    """The model that a `--judge` names, if it is one of these."""
    provider, _, name = (part.strip().lower() for part in judge.partition(":"))
    return MODELS.get(name) if provider == "embedded" else None


def fields_with_tools(model: Model | None) -> dict[str, object]:
    """What a request that offers tools also has. `model` is None for a file of the user's own."""
    fields: dict[str, object] = {"stop": list(model.ends_at if model else _BLANK_LINES)}
    if model and model.call_bias:
        token, bias = model.call_bias
        fields["logit_bias"] = {str(token): bias}
    return fields


def cached_path(model: Model = DEFAULT) -> Path:
    if chosen := os.environ.get("SWEEPER_CACHE", "").strip():
        folder = Path(chosen)
    else:
        folder = Path(os.environ.get("XDG_CACHE_HOME", "").strip() or "~/.cache") / "sweeper"
    return folder.expanduser() / f"{model.name}-{model.revision[:12]}.gguf"
