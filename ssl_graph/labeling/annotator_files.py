"""`--annotator-file`: files that each hold one person's labels, and are read in every round."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ssl_graph.labeling.record import ANNOTATOR_FILE, Record
from ssl_graph.runs.journal import Entry

PathLike = str | os.PathLike[str]


def annotator_files(stated: PathLike | Sequence[PathLike], record: Record) -> dict[Path, str]:
    """Each file's person. Earlier rounds' files are among them, unless `stated` has `none`."""
    given = [stated] if isinstance(stated, str | os.PathLike) else stated
    paths = [Path(each).expanduser().resolve() for each in given if str(each) != "none"]
    earlier = {} if len(paths) < len(given) else record[ANNOTATOR_FILE]
    people = {Path(path): name for path, name in earlier.items() if Path(path).is_file()}
    stems = Counter(path.stem for path in set(paths))
    for path in paths:
        name = path.stem if stems[path.stem] == 1 else f"{path.parent.name}/{path.stem}"
        people.setdefault(path, name)
    return people


def entries_for(people: dict[Path, str], record: Record) -> list[Entry]:
    ended = [Entry(ANNOTATOR_FILE, path, None) for path in record[ANNOTATOR_FILE]]
    return ended + [Entry(ANNOTATOR_FILE, str(path), name) for path, name in people.items()]
