"""The files that are derived from a run's journals."""

from sweeper.analysis.summary import Report
from sweeper.report.document import as_markdown
from sweeper.report.metrics import metrics
from sweeper.report.rates import report_blocks
from sweeper.store.folder import RunFolder


def write_reports(folder: RunFolder, report: Report) -> None:
    folder.write("report.json", report)
    folder.write("metrics.prom", metrics(report))
    folder.write("report.md", as_markdown(report_blocks(report)))
