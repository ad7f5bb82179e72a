"""How servers say that they cannot parse the model's call. Asking again would lift the rate."""

import re

UNPARSABLE = "the server cannot parse the model's call"

# llama.cpp, Ollama's parser for gpt-oss, and Groq, with whatever status.
_ANY_STATUS = re.compile(
    r"failed to parse input at pos|output that does not match the expected"
    r"|error parsing tool call|tool_use_failed"
)
# Gemini and Bedrock name it as a finish reason, which a gateway may turn into an error.
_NAMED = re.compile(r"malformed_(?:function_call|tool_use)|unexpected_tool_call")
# Ollama has a parser for each family of models, and answers 500 with that parser's own error.
_OLLAMA = re.compile(
    r"xml syntax error|expected element type|invalid tool call|mismatched arg_key"
    r"|incomplete glm tool call|(?:parse|empty|undeclared) (?:laguna|glimmer)|glimmer recipient"
    r"|empty function name|failed to parse function call"
)
# A gateway could say these of a response, so they count only as the whole of Ollama's message.
_OLLAMA_PLAIN = re.compile(
    r"(?:^|ollama.{0,80})(?:failed to parse (?:json|xml|arguments)(?::|$)|no tool calls? found"
    r"|tool ['\"]\S+['\"] (?:not found|is not declared)|required argument \S+ is missing for tool"
    r"|invalid argument: (?:empty key|expected '='|missing value|unterminated string)"
    r"|empty argument name)"
)
# vLLM's and SGLang's parser for gpt-oss.
_HARMONY = re.compile(r"unexpected tokens remaining in message header|unknown role: assistant<\|")


def in_error(status: int, said: str, clues: str) -> bool:
    """`said` is the error's message, and `clues` all that it holds, in lower case."""
    if _ANY_STATUS.search(clues) or _NAMED.search(clues) or _HARMONY.search(clues):
        return True
    # With a 400, the same words are about a call in the conversation that was sent.
    generated = status == 200 or status >= 500
    return generated and bool(_OLLAMA.search(clues) or _OLLAMA_PLAIN.search(said.lower()))


def in_finish_reason(reason: str) -> bool:
    return bool(_NAMED.search(reason.lower()))
