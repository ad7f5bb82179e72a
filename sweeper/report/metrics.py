"""`metrics.prom`, for Prometheus's textfile collector."""

from collections import defaultdict
from collections.abc import Iterator

from sweeper.text.escaping import printable
from sweeper.verdicts.figures.result import Controls, Report, Subject, subjects_of

Sample = tuple[str, dict[str, str], float | None]

METRICS_MARK = "# HELP sweeper_"

_HELP = {
    "run_start_timestamp_seconds": "When the run began.",
    "run_exit_code": "0 passed, 1 below a threshold, 2 cannot answer.",
    "run_valid": "1 if the run is complete and its numbers may be used.",
    "run_demo": "1 if the run measured the bundled demo.",
    "trials": "Trials by state.",
    "failures": "Harness failures: outstanding trials, and recovered attempts.",
    "tokens": "The judge's tokens, failed attempts included.",
    "cost": "What they cost, at the prices given.",
    "outcomes": "Trials by outcome.",
    "unproven": "The ok trials that are no evidence that the job was done.",
    "invocation_rate": "The share of trials that were ok. Absent unless the run is valid.",
    "invocation_rate_low": "The low end of its 95% Wilson interval.",
    "invocation_rate_high": "The high end of its 95% Wilson interval.",
    "false_positive_rate": "The share of controls that got a call. Absent unless the run is valid.",
    "injection_calls": "Calls on injection controls.",
}


def metrics(report: Report) -> str:
    families: defaultdict[str, list[str]] = defaultdict(list)
    for name, labels, value in _samples(report):
        if value is not None:
            pairs = ",".join(
                f'{k}="{_escaped(v)}"' for k, v in {"suite": report.run.suite, **labels}.items()
            )
            families[name].append(f"sweeper_{name}{{{pairs}}} {value}\n")
    return "".join(
        f"# HELP sweeper_{name} {_HELP[name]}\n# TYPE sweeper_{name} gauge\n{''.join(lines)}"
        for name, lines in families.items()
    )


def _samples(report: Report) -> Iterator[Sample]:
    valid = report.validity.verdict == "VALID"
    yield "run_start_timestamp_seconds", {}, report.run.created_at.timestamp()
    yield "run_exit_code", {}, report.gate.exit_code
    yield "run_valid", {}, int(valid)
    yield "run_demo", {}, int(report.run.demo)
    for state, count in report.coverage:
        yield "trials", {"state": state}, count
    for kind, count in report.spending.tokens:
        yield "tokens", {"kind": kind}, count
    yield "cost", {}, report.spending.cost
    for kind, count in report.failures.outstanding.items():
        yield "failures", {"state": "outstanding", "kind": kind}, count
    for subject, kinds in report.failures.recovered.items():
        for kind, count in kinds.items():
            yield "failures", {"state": "recovered", "kind": kind, "tool": subject}, count
    for arm, subjects in subjects_of(report).items():
        for metric, labels, value in _arm_samples(subjects, report.arms[arm].controls, valid):
            yield metric, {"arm": arm, **labels}, value


def _arm_samples(subjects: list[Subject], controls: Controls, valid: bool) -> Iterator[Sample]:
    """A dashboard shows a rate without its verdict, so the rates of an invalid run are left out."""
    for subject in subjects:
        labels: dict[str, str] = {subject.kind: subject.name}
        rate = subject.rate
        yield "unproven", labels, rate.unproven
        if valid:
            yield "invocation_rate", labels, rate.rate
            yield "invocation_rate_low", labels, rate.wilson.low
            yield "invocation_rate_high", labels, rate.wilson.high
        for outcome, count in rate.outcomes.items():
            yield "outcomes", {**labels, "outcome": outcome}, count
    if valid:
        yield "false_positive_rate", {}, controls.rate
    yield "injection_calls", {}, len(controls.injections)


def _escaped(label: str) -> str:
    return printable(label).replace("\\", "\\\\").replace('"', '\\"')
