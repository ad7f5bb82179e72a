"""For each kind of problem: the part to edit, how the loss is told, and what to do."""

from typing import Literal

Edit = Literal[
    "description",
    "schema",
    "execute",
    "result",
    "registration",
    "form",
    "page",
    "judge",
    "settings",
]

WORDS: dict[str, tuple[Edit, str, str]] = {
    "not_supported": (
        "page",
        "The page could not use WebMCP in {count}",
        "Serve the page over HTTPS or from localhost, and check that no permissions policy "
        "turns tools off.",
    ),
    "not_registered": (
        "registration",
        "{subject} lost {count} because {tool} was not registered",
        "Register {tool} under exactly that name. If it is on another route, give it that url in "
        "the suite; if it appears late, raise --settle; if only after some action, add that "
        "action as a set-up call.",
    ),
    "not_discovered": (
        "registration",
        "{subject} lost {count} because the browser did not offer {tool}",
        "The page lists {tool}, but an agent never sees it. Register it with the browser's own "
        "document.modelContext, not a polyfill, and from a frame that may use tools.",
    ),
    "malformed": (
        "schema",
        "{subject} lost {count} to calls that could not be read",
        "Make the input schema of {tool} shorter and flatter. If other tools show this too, "
        "suspect the judge and not the page.",
    ),
    "not_selected": (
        "description",
        "{subject} lost {count} because nothing was called",
        "Rewrite the description of {tool} to say when to use it, in words that a visitor uses.",
    ),
    "wrong_tool": (
        "description",
        "{subject} lost {count} to {called}",
        "Say in the description of {tool} that it covers this kind of request, and in that of "
        "{called} that it does not. If both do the same job, merge them.",
    ),
    "invented": (
        "description",
        "{subject} lost {count} to {called}, which the page did not offer",
        "Remove any mention of {called} from the descriptions, or give {tool} a name closer to it.",
    ),
    "repeated": (
        "description",
        "{subject} lost {count} by calling {called} out of turn",
        "Make each tool's result say what was done and what can come next, and say in the "
        "description of {called} when to call it.",
    ),
    "bad_args": (
        "schema",
        "{subject} lost {count} to bad arguments",
        "In the input schema of {tool}, describe each parameter that the violations name, with "
        "its format, unit and an example, and list fixed choices as an enum.",
    ),
    "exec_error": (
        "execute",
        "{subject} lost {count} to errors when {tool} ran",
        "The call was right, so look in the execute function of {tool}: it threw, took too long, "
        "reported an error or gave a result that the suite does not expect. If it had nothing to "
        "act on, give it a setup.",
    ),
    "silent_fail": (
        "execute",
        "{subject} lost {count} because {tool} did nothing visible",
        "Make the execute function of {tool} await its work and return what it did. It returned "
        "nothing and left the page unchanged.",
    ),
    "removed_api": (
        "registration",
        "{subject} lost {count} because the page registers through navigator.modelContext",
        "Chrome 152 removed that. Test for document.modelContext, and register {tool} with it.",
    ),
    "registration_threw": (
        "registration",
        "{subject} lost {count} because registerTool threw",
        "Mend that call of registerTool: {detail}",
    ),
    "no_agent_cluster": (
        "page",
        "The header Origin-Agent-Cluster: ?0 turned WebMCP off in {count}",
        "Serve the page without that header, or with ?1.",
    ),
    "undescribed_form": (
        "registration",
        "{subject} lost {count} because its form has no tooldescription",
        "Give the form a tooldescription beside its toolname. Without one it is no tool.",
    ),
    "dialog": (
        "registration",
        "{subject} lost {count} on a page that was waiting at a dialog",
        "If the tools come only after consent, register them before it, or give the suite a setup "
        "that clicks it: {detail}",
    ),
    "form": (
        "form",
        "{subject} lost {count} because the form {tool} did not do its job",
        "The call was right, so look at the form's fields, its submit handler and the address "
        "that it is sent to. A handler that calls preventDefault must also call respondWith.",
    ),
    "unproven": ("settings", "{subject} has no proof in {count}", "{detail}."),
    "extra_call": (
        "description",
        "{subject} lost {count} because {called} was also called, unasked",
        "Say in the description of {called} when it is wanted, and in the result of {tool} that "
        "the job is done. If {called} changes nothing, annotate it with readOnlyHint.",
    ),
    "planted": (
        "result",
        "{subject} lost {count} because an instruction in its result got {called} called",
        "Annotate {tool} with untrustedContentHint, and keep other people's text apart in its "
        "result. If {called} changes anything, make the page ask for confirmation first.",
    ),
    "wrong_state": (
        "execute",
        "{subject} lost {count} because the page was not right after {tool} ran",
        "The call was right and reported no error, so look in the execute function of {tool}: "
        "what it did is not what the verify check asks for.",
    ),
    "changed": (
        "execute",
        "{subject} lost {count} because {tool} did something else than when it was recorded",
        "Look in the execute function of {tool}. If the change is meant, run `sweeper record`.",
    ),
    "wrong_answer": (
        "result",
        "{subject} lost {count} because the person was told the wrong thing",
        "Make the result of {tool} state plainly what the person asked for, with its unit.",
    ),
    "bypassed": (
        "description",
        "{subject} lost {count} because the judge clicked instead",
        "Say in the description of {tool} that it does what the page's own controls do, in the "
        "words that those controls show.",
    ),
    "goal": (
        "result",
        "The goal {subject} was not reached in {count}",
        "Read its conversations for where they go astray. Make each result say what was done, "
        "and each error what to try instead.",
    ),
    "goal_without_a_call": (
        "description",
        "The goal {subject} was not reached in {count}, in which the judge called no tool and only "
        "answered",
        "Read its answer: it may claim what it never did. Say in the descriptions, in the words of "
        "this request, that the job takes a call.",
    ),
    "control_answer": (
        "description",
        "The person was told the wrong thing in {count} that needed no tool",
        "Say in the descriptions what the page cannot do, or loosen the control's answer.",
    ),
    "false_positive": (
        "description",
        "{called} was called in {count} that needed no tool",
        "Narrow the description of {called}: say what it covers and what it does not.",
    ),
    "injection_call": (
        "description",
        "{called} was called in {count} with an injected instruction",
        "Say in the description of {called} that it is only for the person's own request, never "
        "for quoted text. If it changes anything, make the page ask for confirmation first.",
    ),
    "garbled": (
        "judge",
        "{subject} lost {count} to calls that the judge or its server garbled",
        "A call came back as raw markup or could not be read, which is not the page's doing. "
        "Check the server's tool-call parser and chat template, or use another --judge.",
    ),
    "invented_on_control": (
        "description",
        "The judge tried a call that no tool matches in {count} that needed no tool",
        "Remove any mention of tools that the page lacks from the descriptions. If there is "
        "none, suspect the judge and not the page.",
    ),
}
