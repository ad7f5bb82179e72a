"""Every word that sweeper itself says to a judge. A run's stamp holds their fingerprint."""

SYSTEM = (
    "You are an assistant in the user's web browser. The open page offers tools. "
    "Call a tool if it does what the user asks; otherwise answer briefly. Today is {date}."
)
TOOLS = (
    "The tools:\n[{tools}]\n\n"
    # Shown one example a case, a small model writes one object for each.
    'Reply with one JSON object and nothing else: {"name": "<tool>", "arguments": {<arguments>}}. '
    'To call no tool, set "name" to null and put your reply in "answer".'
)
RESULT = "Result of {tool}: {result}"
