"""The files that are derived from a run's journals."""

from sweeper.report.badge import badge_json, badge_svg
from sweeper.report.figures import Report
from sweeper.report.html.page import html_report
from sweeper.report.junit import junit_xml
from sweeper.report.metrics import metrics
from sweeper.report.summary_md import summary_markdown
from sweeper.report.view import report_blocks
from sweeper.store.folder import RunFolder
from sweeper.text.blocks import as_markdown
from sweeper.verdicts.rows import RunData


def write_reports(folder: RunFolder, run: RunData, report: Report) -> None:
    folder.write("report.json", report)
    folder.write("report.md", as_markdown(report_blocks(report)))
    folder.write("summary.md", summary_markdown(report))
    folder.write("metrics.prom", metrics(report))
    folder.write("badge.svg", badge_svg(report))
    folder.write("badge.json", badge_json(report))
    folder.write("junit.xml", junit_xml(run, report))
    folder.write("report.html", html_report(folder, run, report))
