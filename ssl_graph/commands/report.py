"""`ssl-graph report`: one page for a run or a sweep."""

import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="ssl-graph report",
        description="Write DIR/report.html, which works offline, and its charts and tables as "
        "files in DIR/report-files.",
    )
    parser.add_argument(
        "folder", metavar="DIR", type=Path, help="a run, a sweep, or any folder with runs below it"
    )
    options = parser.parse_args(arguments)

    from ssl_graph.report.page import write_report

    log.info(f"Wrote {write_report(options.folder)}")
