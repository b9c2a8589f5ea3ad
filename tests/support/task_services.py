"""A small service for tasks, which keeps what it is sent and runs the Python that it is asked to."""

from tests.support.shell_packs import bash, repair_task

FILES = {
    "store/Dockerfile": """
ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE
COPY store.py entrypoint /opt/
VOLUME /data
ENTRYPOINT ["/bin/sh", "/opt/entrypoint"]
CMD ["store"]
HEALTHCHECK CMD test -e /data/up
""",
    # As stock images do: it starts as root, and sets up only for its own server's name.
    "store/entrypoint": """
[ "$1" = store ] || exec "$@"
chown nobody /data
exec setpriv --reuid nobody --regid nogroup --clear-groups python3 -uS /opt/store.py "$2"
""",
    "store/store.py": """
import os, socket, sys
kept = sys.argv[1] or "empty"
server = socket.create_server(("", 80))
open("/data/up", "w").close()
while True:
    with server.accept()[0] as client:
        if not (line := client.makefile().readline().strip()):
            continue
        print("asked", line)
        try:
            said = eval(line)
        except Exception as error:
            said = type(error).__name__
        client.sendall(str(said).encode())
""",
}
STORE = {"dockerfile": "store/Dockerfile"}


def asking(host, expression):
    """A command that prints the expression's value in that service."""
    return f"exec 3<>/dev/tcp/{host}/80 && cat >&3 <<'END' && cat <&3\n{expression}\nEND"


def ask(host, expression):
    return bash(asking(host, expression))


KEEP = ask("store", "(kept := 'full')")
FINAL = {"name": "final", "run": asking("store", "kept"), "stdout": "full"}
FRESH = {**FINAL, "name": "fresh", "stdout": "empty", "fresh_services": True}


def store_task(name="repair", checks=(FINAL,), services=None, **sandbox):
    return repair_task(
        name,
        {"checks": list(checks)},
        sandbox={"services": services or {"store": STORE}, **sandbox},
        reference=[KEEP],
    )
