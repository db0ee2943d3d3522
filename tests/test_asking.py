"""`--ask`, against a server of the test's own."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from commands import read, refused, run
from examples import TOPICS, tickets

from ssl_graph.labeling.voters import chat

pytest.importorskip("openai")
pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label t.csv --out run features=raw --classes c.txt --ignore secret"


class Model(BaseHTTPRequestHandler):
    """`server.reply` gets the true topic and the request's number. A number is a status."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.asked.append(asked | {"key": self.headers["authorization"], "path": self.path})
        text = asked["messages"][0]["content"].partition("Example:")[2]
        topic = next(t for t, words in TOPICS.items() if set(words.split()) & set(text.split()))
        reply = self.server.reply(topic, len(self.server.asked))
        body = {"choices": [{"message": {"content": reply}}]}
        if reply == "thinks":
            is_cut = "max_tokens" in asked
            choice = {"message": {"content": "" if is_cut else topic}}
            body = {"choices": [choice | {"finish_reason": "length" if is_cut else "stop"}]}
        body["usage"] = {"prompt_tokens": 30, "completion_tokens": 2}
        if is_error := isinstance(reply, int):
            body = {
                "error": {"message": "not now", "param": "temperature" if reply == 400 else None}
            }
        self.send_response(reply if is_error else 200)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "my key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    tickets(150).rename(columns={"topic": "secret"}).assign(secret="hush").to_csv(
        "t.csv", index=False
    )
    Path("c.txt").write_text("\n".join(TOPICS))
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.reply, server.handle_error = (
            [],
            lambda topic, _: topic,
            lambda *_: None,
        )
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.flags = "--ask", "tiny", "--ask-url", url, "--ask-limit", "30"
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_few_rows_are_sent_and_paid_for_once(model, capsys):
    run(LABEL, *model.flags, "--dry-run")
    assert not model.asked
    run(LABEL, *model.flags)
    said = capsys.readouterr().out
    assert "30 row(s) will be sent" in said and "900 in and 60 out" in said
    assert len(model.asked) == 30 and "hush" not in str(model.asked)
    assert {each["key"] for each in model.asked} == {"Bearer my key"}
    assert np.mean(read("run/predictions.csv")["label"] == tickets(150)["topic"]) > 0.95
    assert set(read("run/voted_labels.csv")["source"]) == {"model-labelled"}
    run(LABEL, *model.flags)
    Path("c.txt").write_text("\n".join([*TOPICS, "other"]))
    run(LABEL)  # Without the flag nothing is sent, and the votes stay.
    assert len(model.asked) == len(read("run/voted_labels.csv")) == 30
    assert b"my key" not in b"".join(p.read_bytes() for p in Path("run").rglob("*.*"))
    run(LABEL, "--ask", "none")
    assert not Path("run/voted_labels.csv").exists()


def test_a_command_that_broke_off_sends_only_the_rest(model, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.flags[3].replace("/v1", "/elsewhere"))
    model.reply = lambda topic, number: topic if number <= 10 else 401
    assert "not now" in refused(capsys, LABEL, *model.flags)
    model.reply, model.asked = lambda topic, _: topic, []
    run(LABEL, *model.flags[:2])  # The address and the limit carry over.
    assert len(model.asked) == 20 and len(read("run/voted_labels.csv")) == 30
    Path("run/replies.sqlite").unlink()
    run(LABEL, *model.flags[:2])
    assert len(model.asked) == 50
    assert {each["path"] for each in model.asked} == {"/v1/chat/completions"}


def test_rate_limits_timeouts_and_refused_options_are_outlasted(model, monkeypatch):
    monkeypatch.setattr(chat, "SECONDS", 1)
    troubles = {1: lambda: 400, 2: lambda: 429, 5: lambda: 503, 8: lambda: time.sleep(1.5)}
    model.reply = lambda topic, number: troubles.get(number, lambda: topic)()
    run(LABEL, *model.flags)
    assert len(read("run/voted_labels.csv")) == 30 and "temperature" not in model.asked[-1]


def test_a_model_that_thinks_first_gets_room_and_no_password_is_stored(model, capsys):
    model.reply = lambda *_: "thinks"
    run(LABEL, *(flag.replace("//", "//bob:hunter2@") for flag in model.flags))
    assert "30 row(s) are model-labelled" in capsys.readouterr().out
    assert not any(b"hunter2" in file.read_bytes() for file in Path("run").glob("*.*"))


def test_a_reply_that_is_no_class_abstains(model):
    forms = ["**{}**.", 'Class: "{}"', "<think>or parcel?</think>\n{}", "not {}", "", "skip"]
    model.reply = lambda topic, number: forms[number % 6].format(topic.upper())
    run(LABEL, *model.flags)
    votes = read("run/voted_labels.csv")
    assert list(votes["vote"]) == list(tickets(150)["topic"][votes["id"] - 1]) and len(votes) == 15


def test_what_cannot_be_asked_is_refused(model, photos, capsys, monkeypatch):
    assert "--classes" in refused(capsys, "label t.csv --out run", *model.flags)
    assert "not images" in refused(capsys, "label photos --out run features=pca", *model.flags)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "OPENAI_API_KEY" in refused(capsys, LABEL, "--ask", "tiny", "--dry-run")
    assert not model.asked
