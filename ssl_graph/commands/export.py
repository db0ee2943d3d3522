"""`ssl-graph export`: a finished run's network as ONNX."""

import logging

from ssl_graph.commands.stored_run import parser_for, prepare_output

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    description = "Write a run's network, preprocessing and class names as one ONNX file."
    options = parser_for("export", description, ".onnx").parse_args(arguments)

    from ssl_graph.learners.export import export

    out = prepare_output(options.out, ".onnx")
    export(options.run, out, options.pretrained, options.allow_custom_code)
    log.info(f"Wrote {out}")
