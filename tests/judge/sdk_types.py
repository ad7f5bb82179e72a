"""Requests and replies held to the official SDKs' types."""

import collections.abc
import functools
import types
import typing

import anthropic.types
import openai.types.chat
import openai.types.responses
import pydantic
import typing_extensions as ext
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

_CHAT = CompletionCreateParamsNonStreaming, openai.types.chat.ChatCompletion
_TYPES = {
    "openai-responses": (ResponseCreateParamsNonStreaming, openai.types.responses.Response),
    "anthropic": (MessageCreateParamsNonStreaming, anthropic.types.Message),
}
# What a preset's provider adds to Chat Completions.
_EXTENSIONS = {"gemini": {"extra_content", "name"}, "ollama": {"reasoning"}}


def is_request(provider, body):
    return _conforms(body, _TYPES.get(provider, _CHAT)[0], _EXTENSIONS.get(provider, set()))


def validate_reply(provider, reply):
    if provider == "anthropic" and reply["type"] == "error":
        anthropic.types.ErrorResponse.model_validate(reply)
    elif isinstance(reply, dict) and reply.get("error"):
        openai.types.ErrorObject.model_validate(reply["error"])
    elif isinstance(reply, dict):
        _TYPES.get(provider, _CHAT)[1].model_validate(reply)


@functools.cache
def _fields(kind):
    return ext.get_type_hints(kind, include_extras=True)


def _conforms(value, kind, extensions):
    """pydantic checks an Iterable lazily and lets unknown keys through, so it would pass too much."""
    origin, arguments = ext.get_origin(kind), ext.get_args(kind)
    if origin in (ext.Required, ext.NotRequired, ext.Annotated):
        return _conforms(value, arguments[0], extensions)
    if origin in (typing.Union, types.UnionType):
        return any(_conforms(value, option, extensions) for option in arguments)
    if origin in (typing.Literal, ext.Literal):
        return value in arguments
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict)
    if origin:
        return isinstance(value, list) and all(
            _conforms(v, arguments[0], extensions) for v in value
        )
    if ext.is_typeddict(kind):
        fields = _fields(kind)
        required = {name for name, hint in fields.items() if ext.get_origin(hint) is ext.Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= fields.keys() | extensions
            and all(
                _conforms(value[n], fields[n], extensions) for n in value.keys() & fields.keys()
            )
        )
    return not issubclass(kind, pydantic.BaseModel) and isinstance(value, kind)
