"""A student's report: from an id to a folder that is ready to hand in.

Notebook 11 goes through the steps: `assignment`, `experiment`, `write`. `make_report`
runs that notebook. `contents` says what a report holds, and the `to_` modules give it its formats.
"""

from vrp_kit.teach.report.assignment import Assignment
from vrp_kit.teach.report.execute import make_report

__all__ = ["Assignment", "make_report"]
