"""How soon the page's server has the next question, and fresh predictions. Keep the machine quiet.

    python benchmarks/page.py [banking77] [adult] [100000]

An answer comes every half second, whatever the model is doing. labeling_data.py describes the data.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import numpy as np
from labeling_data import read
from large import table

ANSWERS = 60


def data(name):
    """With all its labels, and how many of them are known at the start."""
    if name == "banking77":
        return read("text/banking77_train").sample(10_000, random_state=100), 385
    if name == "adult":
        return read("tables/adult").sample(10_000, random_state=100), 100
    return table(int(name), int(name)), 100


def answer_all(address, truth):
    base, token = address.split("?")

    def ask(path, body=None):
        start, content = time.perf_counter(), body and json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(f"{base}api/{path}&{token}", content) as response:
            return json.load(response), time.perf_counter() - start

    while not (state := ask("state?")[0])["fitted"]:
        time.sleep(0.2)
    seconds, waiting = {"next question": [], "fresh predictions": []}, {}
    while len(seconds["fresh predictions"]) < ANSWERS:
        if len(seconds["next question"]) < ANSWERS:
            row = state["question"]["id"]
            body = {"instance": state["instance"], "id": row, "label": truth.iloc[int(row) - 1]}
            state, taken = ask("answer?", body)
            seconds["next question"].append(taken)
            waiting[state["version"]] = time.perf_counter() - taken
        time.sleep(0.5)
        fitted = ask("state?")[0]["fitted"]
        for version in [version for version in waiting if version <= fitted]:
            seconds["fresh predictions"].append(time.perf_counter() - waiting.pop(version))
    first = state["classes"][0]["name"]
    seconds["a class's rows"] = [ask(f"rows?predicted={first}")[1] for _ in range(5)]
    seconds["a search"] = [ask(f"rows?words={digit}1")[1] for digit in range(5)]
    for what, each in seconds.items():
        median, most, worst = 1000 * np.percentile(each, [50, 95, 100])
        print(f"  {what}: median {median:.0f} ms, 95% within {most:.0f}, worst {worst:.0f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["banking77", "adult", "100000"]:
        frame, known = data(name)
        with TemporaryDirectory() as scratch:
            labels = np.where(np.arange(len(frame)) < known, frame["label"], "")
            frame.assign(label=labels).to_csv(Path(scratch, "a.csv"), index=False)
            line = "serve", "a.csv", "--target", "label", "--out", "run", "--port", "0"
            command = [sys.executable, "-m", "ssl_graph", *line]
            with subprocess.Popen(
                command, cwd=scratch, stdout=subprocess.PIPE, text=True
            ) as server:
                try:
                    ready = next(said for said in server.stdout if said.startswith("Ready"))
                    print(f"{name}, {len(frame):,} rows", flush=True)
                    answer_all(ready.split()[2], frame["label"])
                finally:
                    server.kill()
