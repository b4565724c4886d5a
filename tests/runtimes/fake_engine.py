"""A Docker engine and a broker that only answer, on loopback."""

import json
import re
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Engine(ThreadingHTTPServer):
    """It has one container, broker-1, and no image until one is built."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Api)
        self.state = {"Running": True, "Health": {"Status": "healthy"}}
        self.builds = []  # the headers of each

    def answer(self, path):
        if path == "/version":
            return {"ApiVersion": "1.41"}
        if path == "/build":
            return {"stream": "Successfully built abc123\n"}
        if path.startswith("/images/") and self.builds:
            return {"Id": "abc123"}
        if path == "/containers/json":
            return [{"Id": "one", "Labels": {"com.docker.compose.service": "broker-1"}}]
        if path == "/containers/one/json":
            return {
                "Name": "/broker-1",
                "RestartCount": 0,
                "State": self.state,
                "HostConfig": {"NetworkMode": "lab"},
                "NetworkSettings": {"Networks": {"lab": {"IPAddress": "127.0.0.2"}}},
            }
        return None


class _Api(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.server.answer(re.sub(r"^/v[\d.]+|\?.*", "", self.path))
        body = json.dumps(found or {"message": "No such image"}).encode()
        self.send_response(200 if found else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if "/build" in self.path:
            self.server.builds.append(self.headers)
        self.do_GET()

    def log_message(self, *_):
        pass


class Broker(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Greeting)
        self.answers = True


class _Greeting(StreamRequestHandler):
    def handle(self):
        request = self.rfile.read(int.from_bytes(self.rfile.read(4)))
        if request and self.server.answers:
            # ApiVersions, version 0: the correlation id, no error and no API.
            self.wfile.write(struct.pack(">i4shi", 10, request[4:8], 0, 0))
        self.rfile.read()
