"""`ssl-graph export`: a run's model as one file, for ssl-graph itself or for ONNX."""

import logging
import zlib
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from packaging.version import Version

from ssl_graph.errors import InputError
from ssl_graph.models.card import model_card
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.pipeline import finished_run, load_encoder
from ssl_graph.models.shipped import Shipped
from ssl_graph.models.stored import load_model
from ssl_graph.runs.atomic import write_arrays, write_atomically, write_json
from ssl_graph.runs.folder import RunFolder, without_places
from ssl_graph.runs.formats import FORMAT, without_arrays
from ssl_graph.runs.packed import pack
from ssl_graph.tasks.task import Task

# The keys of result.json that go into a .zip file.
_KEPT = "val_error", "test_error", "classes", "costs", "input_dtype", "versions"
_PRIVATE = "description", "private_words"  # The first names the columns that were left out.
_LEAST_ONNXSCRIPT = 0, 6, 2  # Earlier ones fail under the versions of torch that we admit.

log = logging.getLogger(__name__)


def export(
    run: Path,
    out: Path,
    pretrained: str | None = None,
    allow_custom_code: bool = False,
    student: bool = True,
    data: Path | None = None,
) -> None:
    """`data` is what a student is fitted on, in place of the run's own."""
    if data and not student:
        raise InputError("--data names the rows for a student: leave it or --no-student out")
    folder = finished_run(run)
    model = load_model(folder, allow_custom_code, pretrained)
    shipped = Shipped.as_stored(folder, model, load_encoder(folder, model.input_shape, pretrained))
    write = _as_onnx if out.suffix.lower() == ".onnx" else _as_zip
    card = write(folder, shipped, out, student, data)
    _write_beside(out, ".md", card, "<!-- {} -->")


def _as_zip(
    folder: RunFolder, shipped: Shipped, out: Path, student: bool, data: Path | None
) -> str:
    if student:
        shipped = shipped.without_rows(folder, data, can_store=lambda steps: True)
    model, stored = shipped.model, folder.read_result()
    is_fixed, weights = isinstance(model, FixedModel), shipped.all_weights
    config, arrays = without_places(folder.read_settings()), dict[str, np.ndarray]()
    inputs = without_arrays(shipped.encoder.stored(), arrays) if stored.get("inputs") else None
    result = {key: stored[key] for key in _KEPT if key in stored} | {
        **model.fitted,
        "format": FORMAT,
        "learner": "fixed" if is_fixed else "network",
        "config": config,
        "inputs": _for_others(inputs),
        "holds_pretrained": bool(weights),
        "student": {"agreement": shipped.agreement, "notes": shipped.notes},
    }
    if shipped.usual:
        result["usual"] = shipped.usual
    card = _told(folder, shipped, [])
    with TemporaryDirectory(prefix="ssl-graph-") as scratch:
        new = RunFolder(scratch)
        new.card.write_text(card, "utf-8")
        model.save(new.fixed_model if is_fixed else new.checkpoint)
        write_json(new.config, {"format": FORMAT, "id": folder.read_id(), "config": config})
        write_json(new.result, result)
        if arrays:
            write_arrays(new.encoder_arrays, arrays)
        if shipped.familiarity:
            shipped.familiarity.save(new.familiarity)
        files = {path.name: path for path in sorted(new.path.iterdir())}
        for subfolder, own in weights.items():
            for file in own.files:
                inside = Path(new.pretrained.name, subfolder, file.relative_to(own.folder))
                files[inside.as_posix()] = file
        pack(files, out)
    return card


def _as_onnx(
    folder: RunFolder, shipped: Shipped, out: Path, student: bool, data: Path | None
) -> str:
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("exporting to ONNX needs: pip install 'ssl-graph[export]'")
    found = version("onnxscript")
    if Version(found).release < _LEAST_ONNXSCRIPT:
        raise InputError(f"onnxscript {found} is too old: pip install --upgrade onnxscript")
    from ssl_graph.models.onnx import require_onnx_form, write_onnx
    from ssl_graph.models.onnx_steps import have_nodes

    encoder = shipped.encoder
    first = encoder.exportable()  # It may refuse, which should not wait for a student.
    if student:
        shipped = shipped.without_rows(folder, data, can_store=have_nodes)
    if shipped.encoder is not encoder:
        first = shipped.encoder.exportable()
    model = shipped.model
    require_onnx_form(model)
    about = {"format": FORMAT, "classes": model.classes, "agreement": shipped.agreement}
    about |= model.fitted
    if shipped.decision.costs:
        about["costs"] = shipped.decision.costs
    write_onnx(first, model, shipped.decision, about, out)
    notes = []
    if length := first.about.get("max_length"):
        notes.append(f"The file reads only the first {length} tokens of a text.")
    if any("part" in column for column in first.about.get("columns", ())):
        notes.append(
            "The script beside it cannot read dates, vectors or choices. Give their parts as "
            "numbers, as the file's metadata lists them, or use a .zip file."
        )
    card = _told(folder, replace(shipped, familiarity=None), notes)
    example = Path(__file__).with_name("onnx_example.py").read_text("utf-8")
    example = example.replace(Task.script_labels, shipped.task.script_labels)
    _write_beside(out, ".py", example, "# {}")
    return card


def _told(folder: RunFolder, shipped: Shipped, further: list[str]) -> str:
    """Log what there is to know of the file, and return its model card."""
    notes = shipped.notes or ["This file holds the run's own model."]
    notes = [*notes, *further, *shipped.contents()]
    for note in notes:
        log.log(logging.WARNING if note.startswith("Warning") else logging.INFO, note)
    weights = list(shipped.all_weights.values())
    return model_card(folder, weights, shipped.encoder.column_names, notes)


def _write_beside(out: Path, suffix: str, text: str, comment: str) -> None:
    """It ends in its checksum, so that a file that the user has edited is never replaced."""

    def signed(content: bytes) -> bytes:
        return content + f"\n{comment.format(f'export {zlib.crc32(content):08x}')}\n".encode()

    path = out.with_name(f"{out.stem}_{out.suffix[1:]}{suffix}")
    old = path.read_bytes() if path.exists() else signed(b"")
    if old != signed(old[: -len(signed(b""))]):
        log.warning(f"Warning: {path} has been edited, and so is not brought up to date")
    else:
        write_atomically(path, signed(text.encode()))
        log.info(f"Wrote {path}")


def _for_others(value: Any) -> Any:
    """A stored encoder without a pretrained model's folder, and without its private fields."""
    if isinstance(value, list):
        return list(map(_for_others, value))
    if not isinstance(value, dict):
        return value
    if "revision" in value:  # It names a pretrained model.
        model = Path(value["model"])
        if model.is_absolute() or model.is_dir():
            return value | {"model": model.name}
    return {key: _for_others(each) for key, each in value.items() if key not in _PRIVATE}
