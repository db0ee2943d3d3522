"""The page and the host over HTTPS, behind nginx on this machine."""

import json
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest
from browsing import Person
from commands import run
from examples import blobs
from server import hosted, is_listening
from support import start, wait_until

import ssl_graph

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = [
    pytest.mark.usefixtures("in_scratch", "without_reports"),
    pytest.mark.slow,
    pytest.mark.skipif(not NGINX, reason="needs nginx"),
]
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /inner/ { proxy_pass http://127.0.0.1:%d/; %s }
    }
}
"""
HOST_HEADERS = ["", "proxy_set_header Host $http_host;"]  # Proxies differ in which one they send.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def proxy(port, inner_port, header):
    line = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*line.split(), *names], check=True, capture_output=True)
    Path("nginx.conf").write_text(CONFIG % (port, inner_port, header))
    process = start("-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr", program=[NGINX])
    try:
        wait_until(lambda: is_listening(port), process)
        yield f"https://127.0.0.1:{port}/inner/"
    finally:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("header", HOST_HEADERS)
def test_the_host_behind_a_proxy(header):
    blobs(known=30)
    run("label a.csv --target tree --out run")
    table, token = pd.read_csv("a.csv").drop(columns="tree")[:50], "x" * 20
    body = {"rows": json.loads(table.to_json(orient="records"))}
    with (
        hosted("run", SSL_GRAPH_TOKEN=token) as (_, direct),
        proxy(free_port(), direct.base_url.port, header) as address,
        httpx.Client(
            base_url=address, verify=ssl.create_default_context(cafile="cert.pem"), trust_env=False
        ) as client,
    ):
        assert client.post("predict", json=body).status_code == 401
        assert client.get("health").json()["classes"] == []
        client.headers["Authorization"] = f"Bearer {token}"
        found = client.post("predict", json=body).json()["predictions"]
        assert [each["label"] for each in found] == ssl_graph.load("run").predict(table).tolist()
        assert "/predict" in client.get("openapi.json").json()["paths"]


@pytest.mark.parametrize("header", HOST_HEADERS)
def test_the_page_behind_a_proxy(serve, browser, header):
    blobs(known=9)
    port, inner_port = free_port(), free_port()
    with proxy(port, inner_port, header) as address:
        server = serve("a.csv", "--target", "tree", "--public-url", address, port=inner_port)
        assert server.address.startswith(address)
        with browser.new_context(ignore_https_errors=True) as context:
            page = context.new_page()
            person = Person(page, server.address, hand="mouse")
            assert person.choose() == person.changes
            with page.expect_download(timeout=120_000) as download:
                page.click("#get-model")
            download.value.save_as("model.zip")
            assert ssl_graph.load("model.zip").classes == ["ash", "birch", "cedar"]
            foreign = {"Origin": "https://other.example", "X-Token": server.token}
            assert context.request.get(f"{address}api/state", headers=foreign).status == 403
