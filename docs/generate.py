"""Writes the reference of commands, config keys and Python names from the code."""

import inspect
import os
import re
from pathlib import Path

import ssl_graph
from ssl_graph.commands.arguments import SUMMARIES, parser_of
from ssl_graph.labeling.files import Round
from ssl_graph.labeling.voters import FLAGS
from ssl_graph.models.pipeline import Pipeline

HERE = Path(__file__).parent
NOTE = "<!-- docs/generate.py writes this page from the code. -->"


def commands():
    yield "# Commands"
    for command, summary in SUMMARIES.items():
        yield from (f"## {command}", summary)
        if command == "train":
            yield "It takes [config keys](config.md). In a clone, `python train.py` is the same."
            continue
        parser, rows = parser_of(command), ["| Argument | Meaning |", "| --- | --- |"]
        for action in parser._actions[1:]:
            choices = action.choices and ",".join(action.choices)
            value = "" if action.nargs == 0 else action.metavar or choices or action.dest.upper()
            name = " ".join([*action.option_strings[:1], value]).strip()
            notes = " (required)" * bool(action.required and action.option_strings)
            notes += " (may be repeated)" * (
                type(action).__name__ == "_AppendAction"
                and bool(action.option_strings)
                and action.dest not in [flag.key for flag in FLAGS]
            )
            meaning = action.help.replace("*", r"\*")
            rows.append(f"| `{name}`{notes} | {meaning[0].upper()}{meaning[1:]} |")
        yield "\n".join(rows)


def config():
    def shown(file):
        lines = file.read_text("utf-8").replace("# @package _global_\n", "").strip()
        return f"```yaml\n{lines}\n```"

    conf = HERE.parent / "conf"
    yield "# Config keys"
    yield (
        "Set a key with `KEY=VALUE`, such as `batch.labeled=16`, and choose from a group with "
        "`GROUP=CHOICE`, such as `method=ict`. `defaults` shows each group's usual choice. A "
        "recipe is chosen for you, and `~recipe` leaves it out. A `sweep` needs no `-m`."
    )
    yield re.sub(r"(?s)\nhydra:.*", "\n```", shown(conf / "config.yaml"))
    for group in sorted(path for path in conf.iterdir() if path.is_dir()):
        yield f"## {group.name}"
        for file in sorted(group.glob("*.yaml")):
            yield from (f"### `{group.name}={file.stem}`", shown(file))


def python():
    yield "# Python"
    yield (
        "`import ssl_graph` offers these names. The estimators follow scikit-learn's interface, "
        "and −1 marks an unlabeled row. Bad input raises a `ValueError` that names its cause."
    )
    first = ["LabelingSession", "load", "build"]
    returned = {"LabelingSession": [Round], "load": [Pipeline]}
    for name in dict.fromkeys([*first, *ssl_graph.__all__]):
        yield from (f"## {name}", *described(getattr(ssl_graph, name), name))
        for kind in returned.get(name, []):
            yield from (f"### {kind.__name__}", *described(kind))
    yield from ("## Examples", f"```python\n{(HERE / 'examples.py').read_text('utf-8')}```")


def described(thing, name=None):
    if name:
        yield f"```text\n{name}{bare(thing)}\n```"
    yield as_markdown(thing)
    for own, member in vars(thing).items() if inspect.isclass(thing) else ():
        if own[0] != "_" and isinstance(member, property) and member.__doc__:
            yield f"**`{own}`**: {as_markdown(member)}"
        elif (
            own[0] != "_"
            and member is not Pipeline.predicted  # It serves our own commands.
            and inspect.isfunction(member)
            and member.__doc__
            and member.__module__ == thing.__module__
        ):
            yield f"**`{own}{bare(member)}`**: {as_markdown(member)}"


def bare(function):
    """Its signature without the types."""
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return inspect.Signature([p.replace(annotation=p.empty) for p in own])


def as_markdown(thing):
    text = re.sub(r"\n {8}", " ", inspect.getdoc(thing))
    text = re.sub(r"(?m)^(Args|Attributes):$", r"\1:\n", text)
    return re.sub(r"(?m)^ {4}([\w, ]+): ", r"- `\1`: ", text)


def pages():
    named = {HERE / f"reference/{page.__name__}.md": page for page in (commands, config, python)}
    return {path: "\n\n".join([*page(), NOTE]) + "\n" for path, page in named.items()}


def on_page_markdown(markdown, page, **_):
    """MkDocs calls this. The site has no source files, so a link to one becomes its path."""

    def as_path(link):
        target = Path(page.file.abs_src_path).parent.joinpath(link[2]).resolve()
        if target.is_relative_to(HERE.resolve()) or not target.exists():
            return link[0]
        return f"{link[1]} (`{os.path.relpath(target, HERE.parent)}`)"

    return re.sub(r"\[([^\]]+)\]\((\.\./[^)#]+)\)", as_path, markdown)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
