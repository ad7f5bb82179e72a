"""A call's markup where it does not belong: in the answer's text, or in a tool's name."""

import re

from sweeper_judge.providers.provider import ModelRequest

_COMMON = (
    r"</?(?:\w{1,20}:)?(?:tool_?calls?|tool_use|function_?calls?)\b|<function[=>]|<invoke\s"
    r"|<[|｜](?:tool[_▁]call|python_tag)|\[TOOL_(?:CALLS|REQUEST)\]|```tool_(?:code|call)"
    r"|\bto=functions\."
)
_FAMILIES = (
    r"[|｜‖]\s?DSML\s?[|｜‖]",  # DeepSeek
    r"default_api[:.]\w|<tool_code>",  # Gemini
    r"<(?:start|end)_function_call>|\bcall:[\w.:-]{1,130}\{",  # Gemma
    r"<\|(?:call|constrain)\|>|<\|channel\|>commentary to=",  # gpt-oss
    r"<\|(?:START_ACTION|action_start)\|>|\bfunctools\[",  # Cohere, InternLM, Phi
    r"<arg_key>|<parameter(?:=| name=)|<function_invocation|<\w{1,20}_tool_call>",  # GLM, Qwen
)
_MARKUP = re.compile("|".join((_COMMON, *_FAMILIES)), re.IGNORECASE)
_NAME_KEY = re.compile(r"""["'](?:name|tool|tool_name|function)["']\s*:""")
_ARGUMENTS_KEY = re.compile(r"""["'](?:arguments|parameters|args|input)["']\s*:""")
_NAMES_A_TOOL = re.compile(r"invoke\s+name|<function=|functions\.\w|default_api[:.]\w")
_TOKEN_IN_NAME = re.compile(r"[<>|｜‖▁\[\]]|^(?:functions|default_api)[.:]")
_CHANNELS = ("commentary", "analysis")


def holds_call(request: ModelRequest, answer: str) -> bool:
    """Whether the model tried to call a tool in its text, where no agent would run it."""
    if _MARKUP.search(answer):
        return True
    named = _NAME_KEY.search(answer)
    if named and _ARGUMENTS_KEY.search(answer):
        return True
    start = answer.lstrip("[` \n")
    return any(
        start.startswith(f"{tool.name}(") or (named and f'"{tool.name}"' in answer)
        for tool in request.tools
    )


def has_tags(answer: str) -> bool:
    return bool(_MARKUP.search(answer))


def is_residue(request: ModelRequest, answer: str) -> bool:
    """Some servers parse a call rightly and leave its bare tags behind, which lose no call."""
    found = _MARKUP.search(answer)
    if not found or _NAME_KEY.search(answer):
        return False
    rest = answer[found.start() :]
    names = (rf"(?<![A-Za-z_]){re.escape(tool.name)}(?!\w)" for tool in request.tools)
    return not (_NAMES_A_TOOL.search(rest) or any(re.search(name, rest) for name in names))


def has_template_tokens(request: ModelRequest, name: str) -> bool:
    """Whether a name that no tool has is the chat template's doing, and no invention."""
    offered = {*(tool.name for tool in request.tools), *request.page_names}
    if name in offered:
        return False
    # A server that hides special tokens leaves the channel's name behind.
    glued = any(name.removesuffix(channel) in offered for channel in _CHANNELS)
    return glued or bool(_TOKEN_IN_NAME.search(name))
