"""TLS, SASL and access rights, on the test broker's secure listener."""

import base64
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import AdminClient, ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.clients.contract import Interrupted, client_of
from streambayes.transports.kafka.settings import KafkaSettings
from tests.kafka.broker import USERS, free_port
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


def answers_as(plant, user, **settings):
    allow(plant, user, RIGHTS)
    Feeder(plant)(50)
    plant.work(**settings)
    assert verify(plant)["answers"]


def test_scram(each_plant, secure):
    mechanism = {"kafka-python": "SCRAM-SHA-512", "confluent": "SCRAM-SHA-256"}[each_plant.given["client"]]
    user, admin = each_plant.given["name"], AdminClient(each_plant.quiet)
    kind = ScramCredentialInfo(ScramMechanism[mechanism.replace("-", "_")], 4096)
    admin.alter_user_scram_credentials([UserScramCredentialUpsertion(user, kind, b"s3cret")])[user].result(60)
    secure |= {"sasl_username": user, "sasl_mechanism": mechanism}
    answers_as(each_plant, user, **secure, sasl_password="s3cret")
    assert "refused the credentials" in str(each_plant.refusal(**secure, sasl_password="wrong"))


def test_a_client_certificate(each_plant, own_broker):
    tls = {"bootstrap_servers": [own_broker.mutual_address], "security_protocol": "SSL"}
    tls["ssl_ca_file"] = own_broker.certificate
    answers_as(each_plant, "CN=test", **tls, ssl_certificate_file=own_broker.certificate, ssl_key_file=own_broker.key)
    assert "ssl_certificate_file" in str(each_plant.refusal(**tls, timeout_seconds=1))


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        parts = {"alg": "none"}, {"sub": "bearer", "iat": int(time.time()) - 5, "exp": int(time.time()) + 3600}
        token = "".join(
            base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") + "." for each in parts
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token}).encode())


def test_oauth_with_the_confluent_client(plant, secure):
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        oidc = {"method": "oidc", "client.id": "worker", "client.secret": "s3cret"}
        oidc["token.endpoint.url"] = f"http://127.0.0.1:{server.server_port}/token"
        secure["client_settings"] = {f"sasl.oauthbearer.{name}": value for name, value in oidc.items()}
        try:
            answers_as(plant, "bearer", **secure, client="confluent", sasl_mechanism="OAUTHBEARER")
        finally:
            server.shutdown()


def gssapi_with_no_ticket():
    def credentials(usage):
        raise LookupError("no credentials cache")

    return SimpleNamespace(Credentials=credentials, exceptions=SimpleNamespace(GSSError=LookupError))


@pytest.mark.parametrize(
    ("client", "mechanism", "gssapi", "cause"),
    [
        ("kafka-python", "OAUTHBEARER", None, "Use --client confluent"),
        ("confluent", "OAUTHBEARER", None, "no source of tokens"),
        ("kafka-python", "GSSAPI", None, "pip install gssapi"),
        ("kafka-python", "GSSAPI", gssapi_with_no_ticket(), "no valid Kerberos ticket"),
        ("confluent", "GSSAPI", None, "built without"),
    ],
)
def test_a_mechanism_that_cannot_work_is_refused_before_connecting(monkeypatch, client, mechanism, gssapi, cause):
    monkeypatch.setitem(sys.modules, "gssapi", gssapi)
    nowhere = [f"127.0.0.1:{free_port()}"]
    settings = KafkaSettings(
        bootstrap_servers=nowhere, client=client, security_protocol="SASL_PLAINTEXT", sasl_mechanism=mechanism
    )
    with pytest.raises(InputError, match=f"cannot log in with {mechanism}.*{cause}"):
        client_of(settings).Admin(settings)
