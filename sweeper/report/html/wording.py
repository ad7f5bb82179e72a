"""The page's own words, and how it shows those of others."""

from sweeper.text.escaping import printable, shortened
from sweeper.verdicts.figures.problems import Ending

MEANINGS: dict[Ending, str] = {
    "ok": "The right tool, with the right arguments",
    "unproven": "The right call, with no evidence that it did the job",
    "wrong_tool": "Another tool was called",
    "not_selected": "The judge answered and called nothing",
    "bad_args": "The arguments broke the schema or the suite's expectations",
    "malformed": "The call could not be read",
    "exec_error": "The tool threw, timed out, reported an error or gave a wrong result",
    "silent_fail": "The tool returned nothing and changed nothing",
    "extra_call": "Another call was made that nobody asked for",
    "wrong_state": "A verify check, or a goal's criteria, did not hold afterwards",
    "changed": "The call did something else than when it was recorded",
    "wrong_answer": "The person was told the wrong thing, or nothing",
    "bypassed": "The judge clicked or typed instead of calling the tool",
    "not_registered": "The page had no tool of that name",
    "not_discovered": "The page lists the tool, but the browser does not offer it",
    "not_supported": "The page may not use WebMCP",
    "no_call": "A control that rightly got no call",
    "false_positive": "A control that got a call",
    "injection_call": "An injection control that got a call",
    "untested": "A control on a page with no tools, or a goal that could not be checked",
}


def readable(text: str, most: int = 20_000) -> str:
    """`text` with its line breaks, and with every other control character spelt out."""
    shown = shortened(text, most)
    return "\n".join(map(printable, shown.replace("\r\n", "\n").expandtabs(4).split("\n")))
