"""Checks a task's services against the rest of its sandbox and its pack."""

from orchestrator._files import Document

from .contents import PackContents
from .format.sandbox import Sandbox


def check_services(pack: PackContents, sandbox: Sandbox, document: Document) -> None:
    at = ("sandbox", "services")
    if sandbox.services and not pack.file.shell:
        problem = "only the agent's commands can reach a service. Add `shell: {}` to the pack."
        raise document.error(at, problem)
    mocked = pack.mocked_hosts if sandbox.services else set()
    for name, service in sandbox.services.items():
        if service.network and sandbox.profile == "strict":
            problem = "would be a way out for the agent too. Use `profile: loose`, or drop it."
            raise document.error((*at, name, "network"), problem)
        for host in (name, *service.aliases):
            if host.lower() in mocked:
                raise document.error((*at, name), f"a mock API is called {host} too. Rename one.")
