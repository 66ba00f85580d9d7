from contextlib import closing

import pytest
from hypothesis import settings

import pictures
import underpaint
from servers import COMMAND, running_server
from underpaint_client.client import Client
from underpaint_client.launcher import Installation

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def document():
    return underpaint.decompose(pictures.photo())


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """With a server running in it."""
    home = tmp_path_factory.mktemp("server")
    with running_server(home):
        yield home


@pytest.fixture
def client(home):
    with closing(Client(Installation(home, COMMAND))) as client:
        yield client
