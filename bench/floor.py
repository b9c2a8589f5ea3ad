"""The bare-engine floor: create, attach, start, eight calls to an echo loop, remove."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image

_ECHO = """
import json, sys
for line in sys.stdin:
    print(json.dumps(json.loads(line)), flush=True)
"""


def episodes_a_second(episodes: int, parallel: int) -> float:
    engine, run_id = Engine(), f"bench-{secrets.token_hex(4)}"
    config = {
        "Image": base_image(engine),
        "Cmd": ["python3", "-c", _ECHO],
        "Labels": cleanup.labels(run_id),
        "OpenStdin": True,
        "NetworkDisabled": True,
        "HostConfig": {"NetworkMode": "none", "LogConfig": {"Type": "none"}},
    }
    try:
        began = time.perf_counter()
        with ThreadPoolExecutor(parallel) as threads:
            list(threads.map(lambda _: _episode(engine.api, config), range(episodes)))
        return episodes / (time.perf_counter() - began)
    finally:
        cleanup.sweep(engine, run_id)


def _episode(api: Any, config: dict[str, Any]) -> None:
    container = api.create_container_from_config(config)["Id"]
    stream = api.attach_socket(container, params={"stdin": 1, "stdout": 1, "stream": 1})
    api.start(container)
    for _ in range(8):
        stream._sock.sendall(b'{"tool": "echo"}\n')
        reply = b""
        while not reply.endswith(b"}\n"):
            if not (chunk := stream._sock.recv(4096)):
                raise RuntimeError("the echo loop died")
            reply += chunk
    api.remove_container(container, force=True)
    stream._response.close()
