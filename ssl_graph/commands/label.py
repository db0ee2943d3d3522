"""`ssl-graph label`: a label for every image or row, from the few that have one."""

import argparse
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="ssl-graph label",
        description="Label a folder of images, a table or an .npz from a few labels.",
    )
    parser.add_argument(
        "data",
        metavar="DATA",
        type=Path,
        help="images in a folder for each class and in unlabeled/, a table, or an .npz",
    )
    parser.add_argument(
        "--out",
        metavar="RUN",
        type=Path,
        required=True,
        help="the folder for the results; use it again for the next round",
    )
    parser.add_argument(
        "--labels",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a table of id (or path) and label, such as a filled-in label_next.csv",
    )
    parser.add_argument("--target", metavar="COLUMN", help="the table's column of labels")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        help="as for train, such as method=ict or method.class_shares=equal",
    )
    options = parser.parse_intermixed_args(arguments)

    from ssl_graph.labeling.session import LabelingSession

    session = LabelingSession(
        options.data, options.out, target=options.target, overrides=options.overrides
    )
    session.add_labels(*options.labels)
    session.fit()
