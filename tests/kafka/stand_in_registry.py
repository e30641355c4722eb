"""A stand-in for Schema Registry on loopback: the few requests that serializers and readers make."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class StandInRegistry(ThreadingHTTPServer):
    """`outage` is a status to answer with, or "drop" to close the connection. `login` is USER:PASSWORD."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas, self.outage, self.login, self.requests = [], None, None, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def registered(self, subject, body):
        versions = [each for each in self.schemas if each["subject"] == subject]
        if known := next((each for each in versions if each["schema"] == body["schema"]), None):
            return known
        number = len(self.schemas) + 1
        ids = {"id": number, "guid": str(uuid.UUID(int=number << 64)), "subject": subject, "version": len(versions) + 1}
        self.schemas.append(body | ids)
        return self.schemas[-1]

    def found(self, path):
        match path:
            case ["schemas", "ids" | "guids" as kind, key]:
                return next((each for each in self.schemas if str(each[kind[:-1]]) == key), None)
            case ["subjects", subject, "versions", version]:
                return next((e for e in self.schemas if (e["subject"], str(e["version"])) == (subject, version)), None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(200, self.server.registered(unquote(urlsplit(self.path).path.split("/")[2]), body))

    def do_GET(self):
        registry, url = self.server, urlsplit(self.path)
        registry.requests += 1
        if registry.outage == "drop":
            return
        if registry.outage:
            return self._send(registry.outage, "<html>no registry here</html>")
        if registry.login and self.headers["Authorization"] != "Basic " + base64.b64encode(registry.login).decode():
            return self._send(401, {"error_code": 401, "message": "Unauthorized"})
        if (schema := registry.found(list(map(unquote, url.path.split("/")[1:])))) is None:
            return self._send(404, {"error_code": 40403, "message": "Schema not found"})
        if schema.get("schemaType") == "PROTOBUF" and parse_qs(url.query).get("format") != ["serialized"]:
            schema = schema | {"schema": 'syntax = "proto3";'}  # The real one gives the text of a .proto file.
        self._send(200, {key: value for key, value in schema.items() if (key, value) != ("schemaType", "AVRO")})

    def _send(self, status, value):
        data = (value if isinstance(value, str) else json.dumps(value)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
