import re
import shlex
import sys

from support import ROOT, finish, metrics, result, start


def test_the_example_in_the_docs_runs_and_learns(tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    files = re.findall(r"^`([\w/.]+)`[^\n]*:\n\n```(?:python|yaml)\n(.*?)```", page, re.M | re.S)
    assert len(files) == 5
    for name, content in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    arguments = shlex.split(re.search(r"^python (.*)$", page, re.M)[1])
    finish(
        start(*arguments, "logger=csv", "hydra.run.dir=run", program=[sys.executable], cwd=tmp_path)
    )
    assert result(tmp_path / "run")["test_error"] < 20
    assert float(metrics(tmp_path / "run")[-1]["accuracy/graph"]) > 80
