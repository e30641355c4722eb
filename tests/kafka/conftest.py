import os
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest

from streambayes.service.settings import ServiceSettings
from streambayes.service.station import warm_up
from tests.cli.running import call
from tests.kafka.broker import Broker, NoBroker
from tests.kafka.plant import CLIENTS, Plant


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def broker():
    if address := os.environ.get("STREAMBAYES_TEST_KAFKA"):
        yield SimpleNamespace(address=address)
        return
    try:
        with Broker(secure=True) as started:
            yield started
    except NoBroker as error:
        unavailable(str(error))


@pytest.fixture
def own_broker(broker):
    """For tests that kill the broker or need its TLS listener."""
    if not isinstance(broker, Broker):
        unavailable("needs a broker that the tests start: unset STREAMBAYES_TEST_KAFKA")
    return broker


@pytest.fixture(scope="session")
def kernels():
    """Compiled before any wait for a worker begins, since a busy machine takes minutes over it."""
    warm_up(ServiceSettings())


@pytest.fixture
def plant(broker, kernels, tmp_path):
    """A service under a name of its own, on the default client."""
    with closing(Plant(broker.address, f"test-{uuid.uuid4().hex[:8]}", tmp_path)) as made:
        yield made


@pytest.fixture
def run(plant, capfd):
    """Runs a command on the test's service, in this process, with no topic named."""

    def ran(*arguments):
        client = ("--client", plant.given["client"]) if "client" in plant.given else ()
        return call(capfd, *arguments, "--bootstrap-servers", plant.address, "--name", plant.given["name"], *client)

    return ran


@pytest.fixture(params=CLIENTS)
def each_plant(plant, request):
    """The same, once for each client."""
    plant.given["client"] = request.param
    return plant
