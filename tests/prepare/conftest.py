import io
import logging
import shutil
import threading
import uuid
from types import SimpleNamespace

import boto3
import pytest

from crowdops.demo.street import make_street
from crowdops.demo.tabletop import make_sequence, make_tabletop

SMALL = (240, 320)


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """`generated(make, **options)` gives the folder and what `make` returned. Each is made once."""
    made = {}

    def generate(make, name, **options):
        if name not in made:
            folder = tmp_path_factory.mktemp("generated") / name
            made[name] = folder, make(folder, **options)
        return made[name]

    return generate


def _copy(made, tmp_path):
    folder, truth = made
    return SimpleNamespace(folder=shutil.copytree(folder, tmp_path / folder.name), truth=truth)


@pytest.fixture
def table(generated, tmp_path):
    """Two RGB-D frames of three things each, one a glass bottle. The test may damage them."""
    return _copy(generated(make_tabletop, "table", size=SMALL), tmp_path)


@pytest.fixture
def sequence(generated, tmp_path):
    """Twenty frames in which a hand picks up one of three things."""
    return _copy(generated(make_sequence, "sequence", turns=1, seed=2, size=(360, 480)), tmp_path)


@pytest.fixture
def street(generated, tmp_path):
    return _copy(generated(make_street, "street", frames=2, cars=3), tmp_path)


@pytest.fixture(scope="session")
def moto():
    """moto's server on loopback. A request for which `refuses(method, path, body)` is true gets a 403."""
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Request, Response

    app, state = DomainDispatcherApplication(create_backend_app), SimpleNamespace()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)

    def watched(environ, start_response):
        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        state.requests.append((request.method, request.full_path, body))
        refused = state.refuses(*state.requests[-1])
        return (Response(status=403) if refused else app)(environ, start_response)

    server = make_server("127.0.0.1", 0, watched, threaded=True)
    state.address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield state
    server.shutdown()


@pytest.fixture
def aws(moto, monkeypatch):
    """Clients, and a `name` that is an empty bucket's and is free for a table."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto.address)
    moto.requests, moto.refuses, moto.name = [], lambda *request: False, f"lab-{uuid.uuid4().hex[:8]}"
    moto.s3, moto.dynamodb = (boto3.client(service) for service in ("s3", "dynamodb"))
    moto.s3.create_bucket(Bucket=moto.name)
    return moto
