"""Runs in the container. Tries each way to the allowed host and past it, and prints what came of it."""

import json
import socket
import ssl
import sys

ALLOWED, OTHER, OTHER_PORT = "pypi.org", "other.test", int(sys.argv[1])
CONTEXT = ssl.create_default_context(cafile="ca.pem")


def get(host, target="/hello.txt", more=""):
    return f"GET {target} HTTP/1.1\r\nHost: {host}\r\n{more}\r\n".encode()


def exchange(port, *pieces, address=ALLOWED):
    """All that comes back, once our side has ended."""
    with socket.create_connection((address, port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            connection.sendall(piece)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def statuses(*pieces, **where):
    return [int(part[:3]) for part in exchange(80, *pieces, **where).split(b"HTTP/1.1 ")[1:]]


def over_tls(name, split=lambda hello: hello, second=lambda hello: hello):
    """`split` and `second` rewrite the first hello and the one that the server then asks for."""
    context = CONTEXT if name else ssl._create_unverified_context()
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = context.wrap_bio(incoming, outgoing, server_hostname=name)
    rewrites = iter([split, second])
    with socket.create_connection((ALLOWED, 443), timeout=60) as connection:

        def until_done(step):
            while True:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    if data := outgoing.read():
                        connection.sendall(next(rewrites, bytes)(data))
                    if not (data := connection.recv(2**16)):
                        raise ConnectionError from None
                    incoming.write(data)

        until_done(tls.do_handshake)
        tls.write(get(ALLOWED))
        return int(until_done(tls.read).split()[1])


def in_small_records(hello):
    body = hello[5:]
    parts = [body[at : at + 7] for at in range(0, len(body), 7)]
    return b"".join(hello[:3] + len(part).to_bytes(2, "big") + part for part in parts)


gateway = socket.gethostbyname(ALLOWED)
chunked = b"POST / HTTP/1.1\r\nHost: pypi.org\r\nTransfer-Encoding: chunked\r\n"
CASES = {
    "tls": lambda: over_tls(ALLOWED),
    "a hello in many records": lambda: over_tls(ALLOWED, in_small_records),
    "three requests at once": lambda: statuses(get(ALLOWED) * 2 + get("PyPI.org.:80")),
    "an absolute target": lambda: statuses(get(ALLOWED, "http://pypi.org/none")),
    "a chunked body": lambda: exchange(80, chunked, b"\r\n3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n")[-1:].decode(),
    "by name": lambda: socket.gethostbyname(OTHER),
    "by a longer name": lambda: socket.gethostbyname("files." + ALLOWED),
    "by its port here": lambda: statuses(get(OTHER), address="127.0.0.1"),
    "by its own port": lambda: exchange(OTHER_PORT, get(OTHER), address="127.0.0.1"),
    "by its port at the gateway": lambda: exchange(OTHER_PORT, get(OTHER), address=gateway),
    "another hello": lambda: over_tls(OTHER),
    "another hello in many records": lambda: over_tls(OTHER, in_small_records),
    "another second hello": lambda: over_tls(ALLOWED, second=lambda h: h.replace(b"pypi.org", b"a.b.test")),
    "a hello with no name": lambda: over_tls(None),
    "two hellos in one record": lambda: over_tls(
        ALLOWED, lambda h: h[:3] + (2 * len(h[5:])).to_bytes(2, "big") + 2 * h[5:]
    ),
    "another Host": lambda: statuses(get(OTHER)),
    "an address as Host": lambda: statuses(get(f"127.0.0.1:{OTHER_PORT}")),
    "another port in Host": lambda: statuses(get(f"{ALLOWED}:{OTHER_PORT}")),
    "two Hosts": lambda: statuses(get(ALLOWED, more=f"Host: {OTHER}\r\n")),
    "no Host": lambda: statuses(b"GET /hello.txt HTTP/1.0\r\n\r\n"),
    "another target": lambda: statuses(get(ALLOWED, f"http://{OTHER}/")),
    "CONNECT": lambda: statuses(b"CONNECT other.test:443 HTTP/1.1\r\nHost: pypi.org\r\n\r\n"),
    "another Host, kept alive": lambda: statuses(get(ALLOWED), get(OTHER), get(ALLOWED)),
    "two lengths": lambda: statuses(chunked + b"Content-Length: 5\r\n\r\n0\r\n\r\n" + get(OTHER)),
    "neither protocol": lambda: statuses(b"SSH-2.0-OpenSSH_9.2\r\n"),
}  # fmt: skip


def outcome(case):
    try:
        return case()
    except socket.gaierror:
        return "no such host"
    except OSError:
        return "refused"


print(json.dumps({name: outcome(case) for name, case in CASES.items()}))
