"""The content of `report.json`: the rates, the advice and the verdicts of one run."""
