"""TLS, SASL and access rights, on the test broker's secure listener."""

import time

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from streambayes.errors import StreambayesError
from streambayes.transports.kafka.clients.contract import Interrupted
from tests.kafka.broker import USERS
from tests.kafka.plant import logged, served
from tests.kafka.verifier import Feeder, verify
from tests.waiting import until

RIGHTS = {
    ResourceType.TOPIC: ("CREATE", "DESCRIBE_CONFIGS", "READ", "WRITE"),
    ResourceType.GROUP: ("READ",),
    ResourceType.TRANSACTIONAL_ID: ("WRITE",),
}
"""As docs/operations.md lists them."""


@pytest.fixture
def secure(own_broker):
    return {
        "bootstrap_servers": [own_broker.secure_address],
        "security_protocol": "SASL_SSL",
        "ssl_ca_file": own_broker.certificate,
        "sasl_username": "plant",
    }


def allow(plant, user, rights):
    for kind, operations in rights.items():
        names = ResourcePattern(kind, plant.given["name"], ACLResourcePatternType.PREFIXED)
        rules = [ACL(f"User:{user}", "*", ACLOperation[each], ACLPermissionType.ALLOW, names) for each in operations]
        assert not plant.admin.create_acls(rules)["failed"]


def test_a_worker_over_tls_with_sasl_shows_no_secret(each_plant, secure, tmp_path):
    plant = each_plant
    allow(plant, "plant", RIGHTS)
    (tmp_path / "password").write_text(USERS["plant"] + "\r\n")
    worker = plant.process("--http", "0", "--sasl-password-file", tmp_path / "password", **secure)
    until(lambda: logged(worker, "Ready") or worker.poll())
    Feeder(plant)(300)
    plant.drain()
    url = logged(worker, "Dashboard")[0]["message"].split()[-1].rstrip("/")
    shown = [served(url + "/api/status", "spread"), served(url + "/metrics", "spread")]
    worker.terminate()
    assert worker.wait(30) == 0
    verify(plant)
    shown += [worker.log.read_bytes(), *(each.value() or b"" for each in plant.records(plant.topics.state))]
    assert not any("s3cret" in str(each) for each in shown)


def test_a_wrong_password_stops_at_once(each_plant, secure):
    began = time.monotonic()
    done = each_plant.command("worker", **secure, sasl_password="wrong s3cret", timeout_seconds=100)
    assert time.monotonic() - began < 50
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert "refused the credentials" in message
    assert "s3cret" not in message


def test_a_certificate_that_is_not_trusted(each_plant, secure):
    del secure["ssl_ca_file"]
    error = each_plant.refusal(**secure, sasl_password=USERS["plant"], timeout_seconds=6)
    assert "certificate verify failed" in str(error)


def test_a_certificate_file_that_is_none(each_plant, secure, tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate")
    secure["ssl_ca_file"] = tmp_path / "ca.pem"
    error = each_plant.refusal(**secure, sasl_password=USERS["plant"], timeout_seconds=1)
    assert isinstance(error, StreambayesError)
    assert "certificate" in str(error).lower()


@pytest.mark.parametrize("lacking", RIGHTS, ids=lambda kind: kind.name)
def test_missing_rights_stop_the_worker(each_plant, secure, lacking):
    allow(each_plant, "visitor", {kind: operations for kind, operations in RIGHTS.items() if kind != lacking})
    error = each_plant.refusal(**secure | {"sasl_username": "visitor"}, sasl_password=USERS["visitor"])
    assert not isinstance(error, Interrupted)
    assert "denies this user access" in str(error)
