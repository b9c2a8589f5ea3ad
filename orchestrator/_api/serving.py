"""Serves one episode over MCP, from its reset to its run folder."""

import contextlib
import queue
import signal
import threading
from pathlib import Path
from typing import Any

from orchestrator._errors import OrchestrateError
from orchestrator._report.summary_view import print_summary
from orchestrator._report.text import console
from orchestrator._store.reader import RunFolder

from .driver import Driver
from .mcp_server import EpisodeServer
from .mcp_transports import Transport

_EPISODE_OVER, _CLIENT_LEFT = object(), object()


def serve(
    transport: Transport,
    pack: str,
    task_id: str,
    seed: int,
    runtime: str,
    out: Path | None,
    **settings: Any,
) -> None:
    driver = Driver(pack, runtime, agent="mcp", **settings)
    driver.task(task_id, seed)
    driver.record_in(out or Path("runs", driver.manifest.run_id))
    news: queue.SimpleQueue[object] = queue.SimpleQueue()  # Safe in a signal handler.
    heard: object = _CLIENT_LEFT

    def listen() -> None:
        try:
            transport.serve(offer.server)
        except BaseException as failure:
            news.put(failure)
        else:
            news.put(_CLIENT_LEFT)

    try:
        episode = driver.begin(task_id, seed)
        offer = EpisodeServer(episode)
        # A client may leave by a signal, and send another while we score.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: news.put(_CLIENT_LEFT))
        episode.over.add_done_callback(lambda _: news.put(_EPISODE_OVER))
        # A daemon, since nothing can interrupt its read of stdin.
        threading.Thread(target=listen, daemon=True).start()
        if isinstance(heard := news.get(), BaseException):
            raise OrchestrateError(f"The MCP server failed: {heard!r}")
        # A client that gave up while we started never met the task.
        if not offer.tools_asked_for:
            raise OrchestrateError(
                "No client asked for the tools, so there is no score. "
                "If yours gave up waiting, give the server longer to start."
            )
        episode.finish()
    finally:
        driver.close(score=False)
        if driver.run and driver.run.summary:
            print_summary(console(stderr=True), RunFolder(driver.run.path), driver.run.summary)
        if heard is _EPISODE_OVER:
            with contextlib.suppress(queue.Empty):
                news.get(timeout=transport.linger)
