"""Runs the test pack against a stand-in model. A task's id and goal both name a behaviour."""

import json
from dataclasses import dataclass
from pathlib import Path

from orchestrator._store.reader import EVIDENCE

from .cli import orchestrate, results, trace
from .model_server import ModelServer, call
from .packs import deposit_task, write_pack

PAY = call("deposit", account="a", amount=5)
READ = call("balance", account="a")
FINISH = call("finish")


@dataclass
class Run:
    folder: Path
    server: ModelServer
    output: str

    def __getitem__(self, task):
        return results(self.folder, by="task_id")[task]

    def trace(self, task):
        return trace(self.folder, self[task])

    def calls(self, task):
        return [(line["tool"], line["error"] is None) for line in self.trace(task)]

    def said(self, task):
        file = self.folder / "episodes" / self[task]["episode_id"] / EVIDENCE
        conversation = json.loads(file.read_text())["conversation"]
        return [message["text"] for message in conversation if message["role"] == "agent"]

    def outcome(self, task):
        return tuple(self[task][key] for key in ("status", "stop_reason", "passed", "attempts"))


def evaluate(folder, respond, names, *flags, limits=None, model="openai-api/local/tiny", expect=0):
    tasks = [deposit_task(name, goal=name, limits=(limits or {}).get(name, {})) for name in names]
    with ModelServer(respond) as server:
        done = orchestrate(
            *("eval", write_pack(folder / "pack", tasks), "--out", folder / "run"),
            *(*server.flags(model), "--runtime", "process", *flags),
            env=server.env,
            expect=expect,
        )
    return Run(folder / "run", server, done.stdout + done.stderr)
