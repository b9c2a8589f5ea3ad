"""Servers on loopback that stand in for allowed hosts, with a certificate authority of their own."""

import contextlib
import functools
import http.server
import socket
import ssl
import subprocess
import threading
import zipfile
from pathlib import Path

import pip

from orchestrator._eval.direct import direct_runtime
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings
from orchestrator._settings.checking import group_of
from tests.support.cli import OCI_RUNTIME
from tests.support.playing import run_all
from tests.support.wheels import write_wheel


class Authority:
    """Signs one certificate, for all of these names."""

    def __init__(self, folder, names):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._issue("ca", "-addext", "keyUsage=critical,keyCertSign")
        self._issue(
            "server",
            *("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"),
            *("-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)),
        )
        self.pem = (folder / "ca.pem").read_text()

    def context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._folder / "server.pem", self._folder / "server.key")
        return context

    def _issue(self, name, *options):
        command = (
            f"openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}"
        )
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(
            [*command.split(), *files, *options], cwd=self._folder, check=True, capture_output=True
        )


class Site(http.server.ThreadingHTTPServer):
    """Serves a folder, with TLS or without as each client begins, and notes what it is asked."""

    request_queue_size = 256

    def __init__(self, folder, context=None, handler=None):
        super().__init__(("127.0.0.1", 0), functools.partial(handler or Files, directory=folder))
        self.address = f"127.0.0.1:{self.server_port}"
        self.connections, self.requests, self.hellos = 0, [], []
        self._context = context
        if context:
            context.sni_callback = lambda _, name, __: self.hellos.append(name)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        self.connections += 1
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if self._context and request.recv(1, socket.MSG_PEEK) == b"\x16":
                request = stack.enter_context(self._context.wrap_socket(request, server_side=True))
            super().finish_request(request, client_address)


class Files(http.server.SimpleHTTPRequestHandler):
    """A POST is answered with the length of its body."""

    protocol_version = "HTTP/1.1"

    def parse_request(self):
        if parsed := super().parse_request():
            self.server.requests.append((self.headers["Host"], self.path))
        return parsed

    def do_POST(self):
        if self.headers["Transfer-Encoding"]:
            length = 0
            while size := int(self.rfile.readline(), 16):
                length += len(self.rfile.read(size + 2)) - 2
            self.rfile.readline()
        else:
            length = len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", str(len(str(length))))
        self.end_headers()
        self.wfile.write(str(length).encode())

    def log_message(self, *_): ...


@contextlib.contextmanager
def closed_port():
    """An address that refuses connections, and that nothing else can take meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def write_index(folder):
    """A package index with `greeting`, whose module says hello."""
    files = {"greeting.py": "print('hello from the index')\n"}
    write_wheel(folder / "simple/greeting", "greeting", "1.0", files)


def write_pip(file):
    """This machine's pip, for an image that has none."""
    root = Path(pip.__file__).parent
    file.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(file, "w") as archive:
        for path in root.rglob("*"):
            if path.is_file() and path.suffix not in (".pyc", ".exe"):
                archive.write(path, path.relative_to(root.parent))


def played_with_hosts(folder, cases, **flags):
    """As `runners_of`, with these flags."""
    pack = Pack(folder)
    settings = group_of(SandboxSettings, {"oci_runtime": OCI_RUNTIME, **flags})
    plays = [(*c, 0) if isinstance(c, tuple) else ("repair", c, 0) for c in cases.values()]
    with direct_runtime(pack, pack.tasks(0).values(), settings) as runtime:
        return dict(zip(cases, run_all(pack, plays, runtime), strict=True))
