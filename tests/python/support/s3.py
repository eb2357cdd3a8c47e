"""A real S3 server on loopback, and a proxy in front of it that logs requests and injects faults."""

import contextlib
import http.client
import http.server
import os
import re
import socket
import ssl
import struct
import subprocess
import threading
from dataclasses import dataclass

import lumi_pack as lp
from lumi_pack import transforms as T

KEY_ID, SECRET = "TESTKEYID7", "test/secret+7f3a"


def loader(data, **options):
    steps = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]
    return lp.Loader(data, 8, transform=steps, output="numpy", threads=2, **{"seed": 0, **options})


def command(*words):
    return subprocess.run(["lumi-pack", *map(str, words)], capture_output=True, text=True)


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def is_setting(name):
    return re.match("AWS_|RCLONE_|S3_|S3CMD_|XDG_CONFIG_HOME|SSL_CERT_|CURL_CA_|.*_PROXY$", name.upper())


def private_variables(home):
    return {name: value for name, value in os.environ.items() if not is_setting(name)} | {"HOME": str(home)}


@contextlib.contextmanager
def rclone_server(rclone, root, *flags):
    """Serves the folders in `root` as buckets, and gives the port."""
    command = [rclone, "serve", "s3", root, "--addr=127.0.0.1:0", "--dir-cache-time=0", "--config=", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=private_variables(root.parent)
    ) as server:
        try:
            ports = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr)
            port = int(next(filter(None, ports))[1])
            threading.Thread(target=server.stderr.read).start()
            yield port
        finally:
            server.kill()


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    connection: int
    answered_bytes: int = 0


class Exchange(http.server.BaseHTTPRequestHandler):
    """One request. A fault is a function that takes this, and returns True if it has dealt with it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:  # The sender was killed.
            self.close_connection = True
            return
        self.seen = Seen(self.command, self.path, dict(self.headers), self.client_address[1])
        self.server.log.append(self.seen)
        if not self.server.fault(self):
            self.answer(*self.forward())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_any

    @property
    def reads_samples(self):
        return self.command == "GET" and ".zip" in self.path and self.headers["Range"] != "bytes=0-0"

    def forward(self):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, self.body, dict(self.headers))
            response = upstream.getresponse()
            return response.status, dict(response.headers), response.read()

    def answer(self, status, headers, body, only=None):
        """With `only`, the connection ends after so many bytes of the body."""
        self.seen.answered_bytes = len(body[:only])
        self.send_response_only(status)
        if self.command != "HEAD":
            headers = headers | {"Content-Length": len(body)}
        for name, value in headers.items():
            if name not in ("Transfer-Encoding", "Connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:only])
        self.close_connection = only is not None
        return True

    def refuse(self, status, code, **headers):
        """As S3 does, which may repeat the request's key and token."""
        echo = f"{self.headers['Authorization']} {self.headers['x-amz-security-token']}"
        body = f'<?xml version="1.0"?><Error><Code>{code}</Code><Message>{echo}</Message></Error>'
        return self.answer(
            status, {name.replace("_", "-"): value for name, value in headers.items()}, body.encode()
        )

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())
        self.close_connection = True
        return True

    def stall(self):
        self.server.stalled.set()
        self.server.ended.wait()
        self.close_connection = True
        return True


class Proxy(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream, certificate=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream, self.log, self.fault = upstream, [], lambda exchange: False
        self.stalled, self.ended = threading.Event(), threading.Event()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self):
        self.socket.bind(self.server_address)  # The base class would look its own name up.
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, *_):
        """Clients hang up at any time."""

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def shard_bytes(self):
        return sum(seen.answered_bytes for seen in self.log if ".zip" in seen.path)
