"""Starting the host, and ending it once the requests that are under way have their answers."""

import os
from collections.abc import Callable
from contextlib import suppress

import sklearn.neighbors  # noqa: F401  The first large batch would wait for it, and for its BLAS.
import uvicorn
from threadpoolctl import ThreadpoolController

from ssl_graph.errors import InputError, Interrupted
from ssl_graph.hosting.app import make_app
from ssl_graph.hosting.service import Service
from ssl_graph.hosting.silence import ImpatientProtocol
from ssl_graph.models.pipeline import Pipeline
from ssl_graph.page.guards import Place, listening

_TOKEN = "SSL_GRAPH_TOKEN"
_MIN_TOKEN_LENGTH = 16


def host(load: Callable[[], Pipeline], address: str, port: int) -> None:
    """Serve the model until a signal comes. It is loaded once the port is known to be free."""
    place = Place(address, advice=f"To let others in, set {_TOKEN}")
    token = os.environ.get(_TOKEN, "")
    if not place.is_local and len(token) < _MIN_TOKEN_LENGTH:
        raise InputError(
            f"--host {address} lets other machines in, so set {_TOKEN} to a secret of at least "
            f"{_MIN_TOKEN_LENGTH} characters. Clients send it as Authorization: Bearer SECRET"
        )
    with listening(address, port) as listener:
        model = load()
        model.encoder.warm_up()
        # NumPy's threads would compete with torch's, and gain nothing on small batches.
        ThreadpoolController().select(internal_api="openblas").limit(limits=1)
        app = make_app(Service(model), place, token)
        config = uvicorn.Config(
            app, http=ImpatientProtocol, log_level="critical", timeout_graceful_shutdown=60
        )
        server = uvicorn.Server(config)
        print(f"Ready    at {place.address(listener.getsockname()[1])}", flush=True)
        print("         POST /predict takes rows, and /openapi.json describes them", flush=True)
        # Once it has stopped, uvicorn raises the signal that stopped it again.
        with suppress(Interrupted, KeyboardInterrupt):
            server.run([listener])
