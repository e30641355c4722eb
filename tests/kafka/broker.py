"""One node of Apache Kafka on loopback, in a container or from its own jars. `make kafka` runs this file."""

import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

IMAGE = "apache/kafka:4.2.2"
POM = Path(__file__).with_name("pom.xml")
CLUSTER_ID = "c3RyZWFtYmF5ZXMtdGVzdA"
USERS = {"plant": "s3cret of the plant", "visitor": "s3cret of the visitor"}
LIGHT_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN")

ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL,MUTUAL:SSL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 2,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}
HURRIED = {
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.cleaner.backoff.ms": 500,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 5000,
}
"""Shorter waits than Kafka's defaults, for tests."""


class NoBroker(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def java(main, *arguments):
    """The command that runs one of Kafka's classes. Maven collects the jars the first time."""
    if not (shutil.which("java") and shutil.which("mvn")):
        raise NoBroker("a Kafka broker needs a Docker engine, or Java 25 and Maven 3.10: install either")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streambayes"
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run in several processes.
        if not jars.is_dir():
            print(f"Collecting Apache Kafka's jars in {jars}", file=sys.stderr)
            partial = tempfile.mkdtemp(dir=cache)
            maven = ["mvn", "-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run(maven, check=True, stdout=sys.stderr.fileno())
            os.rename(partial, jars)
    return ["java", *LIGHT_JVM, "-cp", f"{jars}/*", main, *map(str, arguments)]


class Jars:
    host = "127.0.0.1"

    def __init__(self, folder, properties, _ports):
        self.file, self.log = folder / "server.properties", folder / "server.log"
        properties = properties | {"log.dirs": folder / "data"}
        self.file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        command = java("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", self.file)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(java("kafka.Kafka", self.file), stdout=log, stderr=log)

    def check(self):
        if self.process.poll() is not None:
            raise NoBroker(f"the broker stopped:\n{self.log.read_text()[-2000:]}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    remove = kill


class Container:
    host = "0.0.0.0"

    def __init__(self, _folder, properties, ports):
        from testcontainers.core.container import DockerContainer

        self.container = DockerContainer(IMAGE).with_env("CLUSTER_ID", CLUSTER_ID)
        for name, value in properties.items():
            self.container.with_env("KAFKA_" + name.upper().replace("-", "___").replace(".", "_"), str(value))
        self.container.ports.update({port: ("127.0.0.1", port) for port in ports})
        self.running = None

    def start(self):
        if self.running is None:
            self.running = self.container.start().get_wrapped_container()
        else:
            self.running.start()

    def check(self):
        self.running.reload()
        if self.running.status == "exited":
            raise NoBroker(f"the broker stopped:\n{self.running.logs(tail=30).decode()}")

    def kill(self):
        self.running.kill()

    def remove(self):
        self.container.stop()


def docker_answers():
    import docker

    with suppress(docker.errors.DockerException):
        return docker.from_env().ping()
    return False


class Broker:
    """A context manager. With `secure` it also has `secure_address`, for TLS with SASL, and `mutual_address`, for
    client certificates. It trusts its own `certificate` and `key` as the client `CN=test`.
    """

    def __init__(self, port=None, properties=HURRIED, secure=False):
        self.ports = {"PLAINTEXT": port or free_port()} | {name: free_port() for name in ("SECURE", "MUTUAL") if secure}
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self.properties = ONE_NODE | properties

    def __enter__(self):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="streambayes-kafka-")))
            runner = Container if docker_answers() else Jars
            controller = f"127.0.0.1:{free_port()}"
            listeners = ",".join(f"{name}://{runner.host}:{port}" for name, port in self.ports.items())
            properties = self.properties | {
                "controller.quorum.voters": f"1@{controller}",
                "listeners": f"{listeners},CONTROLLER://{controller}",
                "advertised.listeners": listeners.replace(runner.host, "127.0.0.1"),
            }
            if "SECURE" in self.ports:
                properties |= self._secured(folder)
            self.runner = runner(folder, properties, self.ports.values())
            self.runner.start()
            stack.callback(self.runner.remove)
            self._wait()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kill(self):
        self.runner.kill()

    def restart(self):
        self.runner.start()
        self._wait()

    def _wait(self):
        for _ in range(180):
            self.runner.check()
            with suppress(OSError, KafkaError):
                socket.create_connection(("127.0.0.1", self.ports["PLAINTEXT"])).close()
                return KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=20_000).close()
            time.sleep(0.5)
        raise NoBroker("the broker did not start in time")

    def _secured(self, folder):
        self.secure_address = f"127.0.0.1:{self.ports['SECURE']}"
        self.mutual_address = f"127.0.0.1:{self.ports['MUTUAL']}"
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*request.split(), "-keyout", self.key, "-out", self.certificate], check=True, capture_output=True
        )
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        users = " ".join(f'user_{name}="{password}"' for name, password in USERS.items())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": self.key.read_text().replace("\n", " "),
            "ssl.keystore.certificate.chain": self.certificate.read_text().replace("\n", " "),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": self.certificate.read_text().replace("\n", " "),
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.secure.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.secure.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.secure.oauthbearer.sasl.jaas.config": (  # It takes tokens that are not signed.
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.secure.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }


def main(port=9092):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        socket.create_server(("127.0.0.1", port)).close()
        with Broker(port) as broker:
            print(f"Kafka is ready on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True)
            while True:
                broker.runner.check()
                time.sleep(1)
    except KeyboardInterrupt:
        pass
    except (NoBroker, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
