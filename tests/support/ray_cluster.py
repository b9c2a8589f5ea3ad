"""A real Ray cluster on loopback: a head that takes no work, and worker nodes."""

import contextlib
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from .cli import environment, wait_for


class RayCluster:
    def __init__(self):
        # Short, since Ray makes Unix sockets under it.
        self.home = Path(tempfile.mkdtemp(prefix="ray"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.2:{self.port}"
        # Even with its statistics off, a head sends one report, and without this file it asks
        # cloud metadata addresses where it is.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "none",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_TMPDIR": str(self.home),
        }
        self._nodes = []

    def start(self, workers, cpus=1):
        """Returns the workers' processes."""
        self._node("--head", f"--port={self.port}", "--num-cpus=0", "--include-dashboard=false")
        return [
            self._node(f"--address={self.address}", f"--num-cpus={cpus}") for _ in range(workers)
        ]

    def kill(self, node):
        """As a power cut would."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [node, *node.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        node.wait()

    def close(self):
        for node in self._nodes:
            self.kill(node)
        shutil.rmtree(self.home, ignore_errors=True)

    def _node(self, *flags):
        log = self.home / f"node-{len(self._nodes)}.txt"
        first_port = 20000 + 200 * len(self._nodes)
        # Ray would replace 127.0.0.1 by the address that the machine has on its network.
        command = [
            *(Path(sys.executable).with_name("ray"), "start", "--block", *flags),
            *("--node-ip-address=127.0.0.2", "--object-store-memory=100000000"),
            *(f"--min-worker-port={first_port}", f"--max-worker-port={first_port + 199}"),
        ]
        env = environment(**self.env, HOME=str(self.home), PYTHONUNBUFFERED="1")
        with log.open("w") as out:
            node = psutil.Popen(
                command, env=env, cwd=self.home, stdout=out, stderr=subprocess.STDOUT
            )
        self._nodes.append(node)
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node
