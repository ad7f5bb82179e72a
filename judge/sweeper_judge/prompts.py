"""Every word that sweeper itself says to a judge. A run's stamp holds their fingerprint."""

SYSTEM = (
    "You are an assistant in the user's web browser. The open page offers tools. "
    "Call a tool if it does what the user asks; otherwise answer briefly. Today is {date}."
)
TOOLS = (
    "The tools, one a line:\n{tools}\n\n"
    "Reply with one JSON object and nothing else.\n"
    'To call a tool: {"tool": "<its name>", "arguments": {<its arguments>}}\n'
    'To call none: {"tool": null, "answer": "<your answer>"}'
)
RESULT = "Result of {tool}: {result}"
