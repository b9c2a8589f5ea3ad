"""One Harbor task as one of ours, with a note for each way in which the two differ."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from orchestrate_scorers.workspace import Files
from orchestrator._errors import InputError
from orchestrator._files import read_text
from orchestrator._packs.unix_scripts import with_unix_scripts

from .compose import COMPOSE, ComposeFile, Layered
from .format import Environment, Network, read_task_file
from .healthcheck import waiting_command
from .network import policies
from .reference import WITHOUT_LOGIN, reference_steps
from .source import TASK_FILE, Source
from .variables import Variables

MEMORY_MB, CPUS, PROCESSES, AGENT_SECONDS, STEPS = 2048, 1, 1024, 3600, 500

_MAIN_FILES = {"environment": "Dockerfile", "tests": "test.sh", "solution": "solve.sh"}
_CANARY = re.compile(r"\A([ \t]*(#.*canary.*|<!--.*canary.*-->)[ \t]*(\n|\Z))+", re.IGNORECASE)
_LIVE_SERVICE = re.compile(
    rb"\b(localhost|127\.0\.0\.1|0\.0\.0\.0|pgrep|pidof|psutil|ps aux|ps -e\w*|netstat|systemctl"
    rb"|supervisorctl|psql|pg_isready|redis-cli|mysql|tmux|AF_UNIX)\b|\.sock\b|\.pid\b"
)
_NOT_HONOURED = {
    "storage_mb": "is not enforced: the container's disk has no limit.",
    "storage": "is not enforced: the container's disk has no limit.",
    "build_timeout_sec": "is not applied to the build.",
    "gpus": "is not honoured: the container has no GPU.",
    "gpu_types": "is not honoured: the container has no GPU.",
    "tpu": "is not honoured: the container has no TPU.",
    "mcp_servers": "is not honoured: the agent has only the shell's tools.",
    "skills_dir": "is not honoured: the agent is not told of it.",
}


class Conversion:
    """One task's data, files and notes. Raises `InputError` if it cannot be imported."""

    def __init__(
        self, task_id: str, folder: Path, home: str, variables: Variables, allow_network: bool
    ) -> None:
        """`home` is the pack's folder for this task's files."""
        self.notes: dict[str, str] = {}
        self.files: Files = {}
        self.agent_hosts: list[str] = []
        self.verifier_hosts: list[str] = []
        """What each needs, as far as can be told, where the network is not open."""
        self._source = Source(folder)
        self._home = home
        self._variables = variables
        self._allow_network = allow_network
        self._file = file = read_task_file(self._source.file(TASK_FILE))
        self._refuse_unsupported()
        self._folders = {name: self._read(name) for name in _MAIN_FILES}
        self._note_unread()
        self.seconds = file.agent.timeout_sec or AGENT_SECONDS
        if not file.agent.timeout_sec:
            self._note("agent.timeout_sec", f"is unset, so the agent has {AGENT_SECONDS} s.")
        networks = [file.agent.network_mode or file.environment.network]
        if not file.verifier.separate:
            networks.append(file.verifier.network_mode or file.environment.network)
        sandbox, self._compose = self._container(
            "environment", file.environment.docker_image, file.environment, "environment", networks
        )
        service_user = sandbox.get("user")
        if file.agent.user:
            sandbox["user"] = file.agent.user
        agents_policy, self._verifiers_policy = policies(file, self._note)
        if not sandbox["network"] and (not self._compose or self._compose.wants_network):
            image = self._image_text("environment", file.environment)
            self.agent_hosts = agents_policy.needed_by(self._folders["solution"], image)
            if agents_policy.hosts:
                sandbox["allow_hosts"] = agents_policy.hosts
        reference = self._reference()
        self.task: dict[str, Any] = {
            "id": task_id,
            "family": self._family(),
            "goal": self._goal(),
            "sandbox": sandbox,
            "workspace": self._workspace(),
            "limits": {"seconds": self.seconds, "steps": max(STEPS, len(reference))},
            "criteria": {"reward_basis": ["reward"], "reward": self._reward(sandbox, service_user)},
            "reference": reference,
        }

    def _note(self, setting: str, text: str) -> None:
        self.notes[setting] = text

    def _refuse_unsupported(self) -> None:
        file, verifier = self._file, self._file.verifier
        if file.steps:
            raise InputError("It is a multi-step task, and only one step is supported.")
        services = {*(a.service for a in file.artifacts), *(c.service for c in verifier.collect)}
        if others := services - {"main"}:
            raise InputError(
                f"It collects from the service {min(others)}, and only main can be read."
            )
        for environment in filter(None, (file.environment, verifier.environment)):
            if environment.os.lower() != "linux":
                raise InputError(f"It needs {environment.os}, and only Linux is supported.")
        if verifier.environment_mode == "shared" and verifier.environment:
            raise InputError("Its verifier is shared, yet has an environment. Drop one of them.")

    def _read(self, name: str) -> Files:
        files = self._source.files(name)
        converted = with_unix_scripts(files, _MAIN_FILES[name])
        if converted != files:
            self._note(f"{name}/", "was saved on Windows. Its scripts now have Unix line ends.")
        if name != "environment" and any(Path(path).name == ".harborignore" for path in files):
            self._note(".harborignore", "is not honoured: the files that it names are kept.")
        return converted

    def _note_unread(self) -> None:
        for setting, value in self._file.unread():
            known = _NOT_HONOURED.get(setting.rpartition(".")[2])
            if value or not known:
                self._note(setting, known or "is not a known key, and is ignored.")
        if (own := self._file.verifier.environment) and own.healthcheck:
            self._note("verifier.environment.healthcheck", "is not run: the tests start at once.")
        for folder in self._source.empty_folders:
            self._note(f"{folder}/", "is empty, and is left out.")
        if (self._source.folder / "trajectory.json").exists():
            self._note("trajectory.json", "is not honoured: the agent starts with no history.")

    def _family(self) -> str:
        category = self._file.metadata.get("category")
        if isinstance(category, str) and category.strip() and category.isprintable():
            return category[:200].strip()
        return "default"

    def _goal(self) -> str:
        path = self._source.file("instruction.md")
        if not (goal := _CANARY.sub("", read_text(path)).strip()):
            raise InputError(f"{path}: is empty. Write the task in it.")
        return goal

    def _keep(self, name: str) -> str:
        for path, file in self._folders[name].items():
            self.files[f"{self._home}/{name}/{path}"] = file
        return f"{self._home}/{name}"

    def _container(
        self, name: str, image: str | None, given: Environment, table: str, networks: list[Network]
    ) -> tuple[dict[str, Any], Layered | None]:
        """The sandbox that a folder and a table of task.toml describe."""
        settings = self._settings(given, table, networks)
        layered = None
        if COMPOSE in self._folders[name]:
            compose = ComposeFile(
                self._source, name, self._folders[name], self._home, self._variables, self._note
            )
            layered = compose.over(settings, image)
        if not layered:
            return {**self._image(name, image), **settings}, None
        self.files |= layered.files
        if layered.builds:
            self._keep(name)
        if layered.sandbox.get("dockerfile") == f"{self._home}/{name}/Dockerfile":
            self._image(name, None)  # For its checks and notes.
        for outdated in layered.overrides:
            self.notes.pop(f"{table}.{outdated}", None)
        if table == "environment":
            self.notes.pop(f"{name}/Dockerfile ENTRYPOINT", None)
        if layered.setup:
            how = "runs from workspace.setup, as the agent's user and in its folder."
            if table != "environment":
                how = "is not run for the verifier."
            self._note(f"{name}/{COMPOSE} main's start", how)
        return layered.sandbox, layered

    def _image(self, name: str, image: str | None) -> dict[str, str]:
        if image:
            return {"image": image}
        text = read_text(self._source.file(f"{name}/Dockerfile"))
        last_stage = text
        if "<<" not in text:  # A here-document may hold a line that only looks like a FROM.
            last_stage = re.split(r"(?im)^FROM\s", text)[-1]
        if re.search(r"(?m)^[ \t]*VOLUME\s", last_stage):
            raise InputError(f"{name}/Dockerfile declares a volume. Remove its VOLUME line.")
        if re.search(r"(?im)^[ \t]*ENTRYPOINT\s", last_stage):
            self._note(f"{name}/Dockerfile ENTRYPOINT", "is not run, nor any service it starts.")
        if name == "environment" and re.search(r"\s/tests\b", text):
            self._note("environment/Dockerfile", "names /tests, which is emptied for the tests.")
        return {"dockerfile": f"{self._keep(name)}/Dockerfile"}

    def _settings(self, given: Environment, table: str, networks: list[Network]) -> dict[str, Any]:
        memory = given.memory_mb or given.memory
        if not memory or memory < 64:
            memory = 64 if memory else MEMORY_MB
            self._note(f"{table}.memory_mb", f"is unset or too small, so the limit is {memory}.")
        if not given.cpus:
            self._note(f"{table}.cpus", f"is unset, so the limit is {CPUS}.")
        wanted = set(networks) != {"no-network"}
        setting = f"{table}.network_mode"
        if not self._allow_network:
            if "public" in networks:
                self._note(setting, "asks for an open network, which is off. See --allow-network.")
        elif wanted and set(networks) != {"public"}:
            self._note(setting, "is loosened: every host is in reach, for the container's life.")
        elif wanted:
            self._note(setting, "is on: the container reaches all that this machine does.")
        settings: dict[str, Any] = {
            "profile": "loose",
            "memory_mb": memory,
            "cpus": given.cpus or CPUS,
            "processes": PROCESSES,
            "network": wanted and self._allow_network,
            "env": self._variables.resolve(given.env, table, self._note),
        }
        if given.workdir:
            settings["workdir"] = given.workdir
        return settings

    def _workspace(self) -> dict[str, str]:
        files = self._folders["environment"]
        workspace = {}
        if files and not files.keys() & {"Dockerfile", COMPOSE}:
            workspace["folder"] = self._keep("environment")
        setup = [self._compose.setup] if self._compose and self._compose.setup else []
        if check := self._file.environment.healthcheck:
            setup.append(waiting_command(check))
        if setup:
            workspace["setup"] = "\n".join([WITHOUT_LOGIN, *setup])
        return workspace

    def _reference(self) -> list[dict[str, Any]]:
        if "solve.sh" not in self._folders["solution"]:
            self._note(
                "solution/solve.sh", "is missing, so nothing shows that the task can be passed."
            )
            return []
        env = self._variables.resolve(self._file.solution.env, "solution", self._note)
        return reference_steps(self._folders["solution"], env)

    def _reward(self, sandbox: dict[str, Any], service_user: str | None) -> dict[str, Any]:
        verifier, tests = self._file.verifier, self._folders["tests"]
        reward: dict[str, Any] = {
            "seconds": verifier.timeout_sec or 600,
            "login": False,
            "env": self._variables.resolve(verifier.env, "verifier", self._note),
            "collect": [
                {"run": hook.command, "seconds": hook.timeout_sec, "user": hook.user}
                for hook in verifier.collect
            ],
        }
        own_image = verifier.environment.docker_image if verifier.environment else None
        bundled = verifier.separate and bool(own_image or tests.keys() & {"Dockerfile", COMPOSE})
        if not bundled:
            self._source.file("tests/test.sh")
            reward["folder"] = self._keep("tests")
        if verifier.separate:
            given = verifier.environment or self._file.environment
            name, image = "environment", self._file.environment.docker_image
            if bundled:
                name, image = "tests", own_image
            network = verifier.network_mode or given.network
            sandbox, _ = self._container(name, image, given, "verifier.environment", [network])
            service_user = sandbox.get("user")
            reward["separate"] = {"artifacts": self._artifacts(), "sandbox": sandbox}
        else:
            reward["keep_processes"] = self._needs_live_services()
            if self._file.artifacts:
                self._note("artifacts", "are not saved. A run keeps the working folder's files.")
        reward["user"] = verifier.user or service_user
        if not sandbox["network"]:
            self._allow_verifiers_hosts(reward, bundled)
        return reward

    def _allow_verifiers_hosts(self, reward: dict[str, Any], has_own_image: bool) -> None:
        image = self._image_text("environment", self._file.environment)
        if has_own_image:
            image = self._image_text("tests", self._file.verifier.environment)
        self.verifier_hosts = self._verifiers_policy.needed_by(self._folders["tests"], image)
        if self._verifiers_policy.hosts:
            reward["allow_hosts"] = self._verifiers_policy.hosts
        elif self.verifier_hosts:
            self._note("tests/test.sh", "seems to download, and so needs the flags below.")

    def _image_text(self, name: str, given: Environment | None) -> str:
        """Its Dockerfile, or else its name."""
        if dockerfile := self._folders[name].get("Dockerfile"):
            return dockerfile.text
        return (given.docker_image if given else None) or ""

    def _needs_live_services(self) -> bool:
        needed = any(_LIVE_SERVICE.search(file.data) for file in self._folders["tests"].values())
        needed = needed or bool(self._compose and self._compose.process.does_work)
        if needed:
            note = (
                "is true, since the tests seem to need a live service. The agent's processes run "
                "beside the tests, and could forge the reward."
            )
        else:
            note = (
                "is false: the agent's processes are ended before the tests. Set it in "
                "tasks.json if they need a live service."
            )
        self._note("keep_processes", note)
        return needed

    def _artifacts(self) -> list[dict[str, Any]]:
        listed = {str(PurePosixPath(a.source)): a.exclude for a in self._file.artifacts}
        for path in listed:
            parts = path.lstrip("/").split("/")
            if ".." in parts or (path.startswith("/") and parts[0] in ("", "tests")):
                raise InputError(f"The artifact {path} could replace the tests. Narrow it.")
        return [
            {"path": path, "exclude": exclude}
            for path, exclude in {"/logs/artifacts": [], **listed}.items()
        ]
