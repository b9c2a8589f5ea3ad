"""A call over the channel on τ²'s retail state, and on ten times that, against a tiny state."""

import asyncio
import contextlib
import itertools
import json
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator._episode.episode import open_episode
from orchestrator._importers.tau2.importer import import_domain
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images import pack_images

from .measure import Row

RETAIL = Path(__file__).parents[2] / "shared/tau2/retail"
_CALLS = 300
_SIZES = {"retail": "the retail state", "tenfold": "ten times the retail state"}


def measure() -> Iterator[Row]:
    if not RETAIL.is_dir():
        print("Skipped state_size: ../shared/tau2/retail is absent.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as scratch:
        medians = asyncio.run(_milliseconds(*_pack(Path(scratch, "pack"))))
    for kind, (size, name) in itertools.product(("read", "write"), _SIZES.items()):
        yield Row(
            f"A {kind} on {name}, against a tiny state",
            "ms",
            medians[kind, size],
            medians[kind, "tiny"],
            at_most=2,
        )


def _pack(folder: Path) -> tuple[Pack, str]:
    """A task for each size of state, and a pending order that all of them hold."""
    import_domain(RETAIL, folder)
    state = json.loads((folder / "state.json").read_text())
    order = next(order for order in state["orders"].values() if order["status"] == "pending")
    states = {
        "tiny": {"orders": {order["order_id"]: order}},
        "retail": state,
        "tenfold": {
            name: {key + "+" * n: record for n in range(10) for key, record in records.items()}
            for name, records in state.items()
        },
    }
    for size, collections in states.items():
        (folder / f"{size}.json").write_text(json.dumps(collections))
    tasks = json.loads((folder / "tasks.json").read_text())
    sized = [{**tasks[0], "id": size, "initial_state_ref": f"{size}.json"} for size in states]
    (folder / "tasks.json").write_text(json.dumps([*tasks, *sized]))
    return Pack(folder, limits={"steps": 2 * _CALLS}), order["order_id"]


async def _milliseconds(pack: Pack, order_id: str) -> dict[tuple[str, str], float]:
    engine, run_id = Engine(), f"bench-{secrets.token_hex(4)}"
    runtime = DockerRuntime(pack_images.pack_images(engine, pack, [pack.file.sandbox]), run_id)
    address = dict.fromkeys(("address1", "address2", "city", "state", "country"), "x")
    times: dict[tuple[str, str], list[float]] = {}
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(cleanup.sweep, engine, run_id)
        stack.callback(runtime.close)
        episodes = {
            size: await stack.enter_async_context(open_episode(runtime, pack, size, 0))
            for size in ("tiny", *_SIZES)
        }
        for number in range(_CALLS):
            calls: dict[str, tuple[str, dict[str, Any]]] = {
                "read": ("get_order_details", {}),
                "write": ("modify_pending_order_address", {**address, "zip": str(number)}),
            }
            # The sizes take turns, so that the machine's noise falls on all of them.
            for (kind, (tool, args)), size in itertools.product(calls.items(), episodes):
                began = time.perf_counter()
                line = await episodes[size].call(tool, {"order_id": order_id, **args})
                times.setdefault((kind, size), []).append(time.perf_counter() - began)
                if line.error or bool(line.diff) != (kind == "write"):
                    raise RuntimeError(f"{tool} was no {kind}: {line.error}")
    return {key: 1000 * statistics.median(seconds) for key, seconds in times.items()}
