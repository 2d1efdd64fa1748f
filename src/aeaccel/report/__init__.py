"""The HTML report, the live page and the exports. All are made from a run's folder alone."""

EXHIBIT = "report"
"""The key under which a task's findings hold its `Exhibit`."""
