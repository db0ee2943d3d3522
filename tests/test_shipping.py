"""A loaded model at work: light, over HTTP, on a cluster, and when the world moves."""

import asyncio
import json
import os
import pickle
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import blobs, tickets
from server import hosted, is_listening
from support import start, wait_until

import ssl_graph
from ssl_graph.hosting.batches import MOST_WAITING, Batches, Overloaded

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
COMMAND = sys.executable, "-m", "ssl_graph"


@pytest.fixture
def text_zip(truth, tiny_models):
    run(f"label tickets.csv --target topic --out run features.model={tiny_models('text')}")
    run("export run --out model.zip")
    return "model.zip"


@pytest.mark.slow
def test_a_loaded_model_writes_only_to_a_cache_that_it_is_given(text_zip):
    usual = ssl_graph.embedding.cache.user_cache_path("ssl_graph")
    before = files(usual), files(".")
    assert ssl_graph.load(text_zip).predict(["my card was stolen today"]) == ["card"]
    assert (files(usual), files(".")) == before
    ssl_graph.load(text_zip, cache="mine").predict(["a late parcel"])
    assert files("mine") and files(usual) == before[0]


@pytest.mark.slow
def test_a_loaded_model_serves_threads_and_an_empty_batch(text_zip):
    model, texts = ssl_graph.load(text_zip), tickets(40, 2)["message"].tolist()
    with ThreadPoolExecutor(8) as threads:
        found = np.vstack([*threads.map(lambda text: model.predict_proba([text]), texts)])
    np.testing.assert_allclose(found, model.predict_proba(texts), atol=0.02)
    assert model.predict_proba([]).shape == (0, 3)
    assert len(model.predict(pd.DataFrame({"message": []}))) == len(model.familiarity([])) == 0


@pytest.mark.slow
def test_a_pickle_outlives_its_file_and_its_process(text_zip):
    save = "import pickle, ssl_graph; m = ssl_graph.load('model.zip'); m.predict(['a']); "
    subprocess.run([sys.executable, "-c", f"{save}pickle.dump(m, open('p', 'wb'))"], check=True)
    Path(text_zip).unlink()
    for content in Path("p").read_bytes(), pickle.dumps(ssl_graph.load("run")):
        assert pickle.loads(content).predict(["refund my money, charged twice"]) == ["refund"]


def test_predict_says_when_the_rows_have_changed(capsys):
    truth = blobs(known=30, rows=900)
    table = pd.read_csv("a.csv")
    table[:600].to_csv("a.csv", index=False)
    run("label a.csv --target tree --out run")
    new, far = table[600:], table[600:].assign(d=table["d"] + 8 * (table.index % 5 == 0))
    for rows, expected in (new, []), (far, ["familiar"]), (new[truth[600:] != "ash"], ["shifted"]):
        rows.to_csv("new.csv", index=False)
        capsys.readouterr()
        run("predict run new.csv --out out.csv")
        said = capsys.readouterr().out
        assert [word for word in ("familiar", "shifted") if word in said] == expected


def test_requests_share_a_batch_and_a_bad_one_fails_alone():
    sizes = []

    def predict(rows):
        sizes.append(len(rows))
        return [1 / row for row in rows]

    async def ask(*requests):
        batches = Batches(predict)
        asked = (batches.answers(rows, "one kind") for rows in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    assert asyncio.run(ask([1], [2, 4], [5])) == [[1], [0.5, 0.25], [0.2]] and sizes == [4]
    good, bad, late = asyncio.run(ask([2], [0], [1] * MOST_WAITING))
    assert good == [0.5] and isinstance(bad, ZeroDivisionError) and isinstance(late, Overloaded)


@pytest.mark.slow
def test_host_gives_predict_s_answers_and_refuses_clearly(wine):
    run("label wine.csv --target grape --out run")
    run("predict run wine.csv --out out.csv")
    rows = json.loads(pd.read_csv("wine.csv").drop(columns="grape").to_json(orient="records"))
    with hosted("run") as (process, client), ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda row: client.post("predict", json={"rows": [row]}), rows)
        found = pd.DataFrame([reply.json()["predictions"][0] for reply in replies])
        found["label"] = found["label"].str.replace("=", "'=")
        pd.testing.assert_frame_equal(found, read("out.csv")[[*found]], atol=2e-3)
        assert client.post("predict", json={"rows": []}).json() == {"predictions": []}
        for status, content in [
            (400, "{"),
            (400, json.dumps({"rows": [1] * 1001})),
            (422, json.dumps({"rows": [rows[0], {}]})),
            (413, " " * 8_000_001),
            *((422, json.dumps({"rows": [row]})) for row in ("SECRET", {"ash": 1}, None, [["x"]])),
            (422, json.dumps({"rows": [rows[0] | {"ash": "SECRET"}]})),
        ]:
            reply = client.post("predict", content=content)
            assert (reply.status_code, [*reply.json()]) == (status, ["error"])
        assert client.post("predict", json={"rows": [rows[0] | {"cellar": "SECRET"}]}).is_success
        assert 'ssl_graph_requests_total{status="200"} 180' in client.get("metrics").text
        assert client.get("health").json()["status"] == "ok"
        assert client.head("health").is_success
        described = client.get("openapi.json").json()["paths"]["/predict"]["post"]
        assert {"200", "4XX", "503"} == described["responses"].keys()
        assert "rows" in str(described["requestBody"]) and "security" not in described
        for page in "docs", "redoc":  # They would load scripts from another site.
            assert client.get(page).json() == {"error": "Not Found"}

        body = json.dumps({"rows": rows}).encode()
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
            head = (
                f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            slow.sendall(head.encode())
            client.get("health")
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: not is_listening(client.base_url.port), process)
            slow.sendall(body)
            assert slow.recv(15) == b"HTTP/1.1 200 OK"
        assert process.wait(30) == 0 and "SECRET" not in process.stdout.read()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_host_bears_any_keys_and_silent_connections(wine):
    def peak_megabytes():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    run("label wine.csv --target grape --out run")
    row = json.loads(pd.read_csv("wine.csv").drop(columns="grape").to_json(orient="records"))[0]
    unused = [{f"{n:x}_{k:x}": 0 for k in range(600)} for n in range(1000)]
    with hosted("run") as (process, client), ExitStack() as stack:
        [alone] = client.post("predict", json={"rows": [row]}).json()["predictions"]
        before = peak_megabytes()
        found = client.post("predict", json={"rows": [row | each for each in unused]}).json()
        assert [each["label"] for each in found["predictions"]] == [alone["label"]] * 1000
        assert client.post("predict", json={"rows": unused}).status_code == 422
        for status, junk in [
            (200, [0] * 3_900_000),
            (200, [{f"{n:x}": [0] * 12} for n in range(99_000)] + ["ab"] * 900_000),
            (200, {f"{n:x}": 0 for n in range(790_000)}),
            (413, [{}] * 2_600_000),
        ]:
            content = json.dumps({"rows": [row | {"junk": junk}]}, separators=(",", ":"))
            assert client.post("predict", content=content).status_code == status
        assert peak_megabytes() - before < 200

        assert "POST" in client.get("predict").headers["allow"]
        foreign = client.get("metrics", headers={"Host": "other.example"})
        assert foreign.status_code == 403 and "SSL_GRAPH_TOKEN" in foreign.json()["error"]
        place = "127.0.0.1", client.base_url.port
        silent = [stack.enter_context(socket.create_connection(place, 60)) for _ in range(600)]
        assert client.post("predict", json={"rows": [row]}).is_success
        for each in silent[:520]:
            each.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        client.get("health")
        busy = client.post("predict", json={"rows": [row]})
        assert (busy.status_code, [*busy.json()]) == (503, ["error"])
        assert silent[-1].recv(1) == silent[0].recv(1) == b""
        wait_until(lambda: client.post("predict", json={"rows": [row]}).is_success, process)


@pytest.mark.slow
def test_a_class_s_name_stays_text_in_tables_and_in_the_card():
    names = ['=HYPERLINK("http://a.example")', "<img src=a>", "![p](http://a.example/p)"]
    blobs(known=90)
    renamed = dict(zip(["ash", "birch", "cedar"], names, strict=True))
    read("a.csv").replace(renamed).rename(columns={"a": "<img src=b>"}).to_csv("a.csv", index=False)
    run("label a.csv --target tree --out run")
    run("report run")
    run("export run --out model.zip")
    pages = [p.read_text("utf-8") for p in [Path("model_zip.md"), *Path("run").glob("*/*.md")]]
    assert all("<img" not in page and "![p]" not in page for page in pages)
    assert "&lt;img src=a" in pages[0] and "&lt;img src=a" in "".join(pages[1:])
    cells = {str(c) for p in Path("run").glob("report-files/*.csv") for c in read(p).values.flat}
    assert f"'{names[0]}" in cells and not any(cell.startswith("=") for cell in cells)


@pytest.mark.slow
def test_host_takes_uploads_and_a_token(photos, capsys):
    run("label photos --out run features=pca")
    assert "SSL_GRAPH_TOKEN" in refused(capsys, "host run --host 0.0.0.0")
    sent = sorted(Path("new_photos").iterdir())
    uploads = [("files", (file.name, file.read_bytes())) for file in sent]
    with hosted("run", SSL_GRAPH_TOKEN="x" * 20) as (_, client):
        assert client.post("predict", files=uploads).status_code == 401
        assert client.get("metrics").headers["www-authenticate"] == "Bearer"
        assert client.get("openapi.json").json()["paths"]["/predict"]["post"]["security"]
        client.headers["Authorization"] = f"bearer {'x' * 20}"
        found = client.post("predict", files=uploads).json()["predictions"]
        assert [each["label"] for each in found] == ssl_graph.load("run").predict(sent).tolist()
        broken = client.post("predict", files=[("files", ("bad.jpg", b"no image"))])
        assert broken.status_code == 422 and "bad.jpg" in broken.json()["error"]
        for rows in [str(sent[0])], [{"path": str(sent[0].absolute())}], [[str(sent[0])]]:
            assert client.post("predict", json={"rows": rows}).status_code == 422


def in_parts():
    blobs(known=30, rows=600)
    run("label a.csv --target tree --out run")
    Path("rows/more").mkdir(parents=True)
    table = pd.read_csv("a.csv").drop(columns="tree")
    for number in range(5):
        table[number::6].to_parquet(f"rows/{number}.parquet", index=False)
    table[5::6].to_csv("rows/more/5.csv", index=False)
    Path("rows/_SUCCESS").touch()


def test_a_repeated_command_does_only_the_parts_that_are_missing(capsys):
    in_parts()
    Path("rows/6.csv").write_text("other,columns\n1,2\n")
    assert "6.csv" in refused(capsys, "predict run rows --out out")
    run("predict run rows/more/5.csv --out one.csv")
    assert Path("out/more/5.csv").read_bytes() == Path("one.csv").read_bytes()
    shutil.copy("rows/more/5.csv", "rows/6.csv")
    shutil.copy("rows/1.parquet", "rows/0.parquet")
    Path("out/2.csv").unlink()
    run("predict run rows --out out")
    assert "300 prediction(s) in 3 part(s)" in capsys.readouterr().out
    assert read("out/0.csv").equals(read("out/1.csv"))
    assert "new folder" in refused(capsys, "predict run rows --out run")
    assert "holds the predictions for" in refused(capsys, "predict run rows/more --out out")
    read("out/3.csv").assign(source="given").to_csv("out/3.csv", index=False)
    assert "3.csv holds more" in refused(capsys, "predict run rows --out out --probabilities")
    assert len(files("out")) == 8


@pytest.mark.slow
def test_a_cluster_predicts_as_one_process_does_when_a_worker_dies():
    from distributed import LocalCluster

    in_parts()
    run("predict run rows --out here")
    place = dict(host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        cluster.get_client() as client,
    ):
        victim = min(client.run(os.getpid).values())
        line = "predict", "run", "rows", "--out", "there", "--cluster", cluster.scheduler_address
        process = start(*line, program=COMMAND)
        wait_until(lambda: all(client.processing().values()), process)
        os.kill(victim, signal.SIGKILL)
        said = process.communicate()[0]
        assert process.returncode == 0, said
    assert [*map(bytes, dict(sorted(files("there").items())).values())] == [
        *dict(sorted(files("here").items())).values()
    ]


@pytest.mark.slow
def test_a_scheduler_that_goes_away_is_named_and_the_command_can_be_repeated():
    in_parts()
    place = (
        "--host",
        "127.0.0.1",
        "--port",
        0,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    program = sys.executable, "-m", "distributed.cli.dask_scheduler"
    scheduler = start(*place, "--scheduler-file", "scheduler.json", program=program)
    try:
        wait_until(Path("scheduler.json").exists, scheduler)
        line = "predict", "run", "rows", "--out", "there", "--cluster", "scheduler.json"
        process = start(*line, program=COMMAND)
        assert any("no worker yet" in line for line in process.stdout)
    finally:
        scheduler.kill()
        scheduler.communicate()
    said = process.communicate()[0]
    assert process.returncode == 2 and "has gone away" in said and "Traceback" not in said, said
    assert "distributed.client" not in said
    run("predict run rows --out there")
    assert len(files("there")) == 7
