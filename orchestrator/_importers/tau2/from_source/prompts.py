"""What τ² tells the agent and the simulated user, read from the checkout."""

import string
from pathlib import Path
from typing import Any

from orchestrator._files import read_text

from .checkout import Checkout
from .naming import Domain
from .python_files import text_constants

_GUIDELINES = {False: "simulation_guidelines.md", True: "simulation_guidelines_tools.md"}
_STOPS = ("STOP", "TRANSFER", "OUT_OF_SCOPE")


class Prompts:
    """Where one cannot be read, the pack has ours, and `warnings` says so."""

    def __init__(self, checkout: Checkout, domain: Domain) -> None:
        self.warnings: dict[str, None] = {}
        package = checkout.package
        self._agent = text_constants(package / "agent" / "llm_agent.py")
        self._user: dict[str, str] = {}
        for name in ("base.py", "user_simulator_base.py", "user_simulator.py"):
            self._user |= text_constants(package / "user" / name)
        opening = text_constants(package / "orchestrator" / "orchestrator.py")
        self._greeting = opening.get("DEFAULT_FIRST_AGENT_MESSAGE")
        self._folders: list[Path] = []
        if domain.data:
            self._folders.append(domain.data.parent.parent / "user_simulator")
        if checkout.data:
            self._folders.append(checkout.data / "tau2" / "user_simulator")

    def for_agent(self, policy: str) -> str | None:
        values = {"domain_policy": policy}
        if "AGENT_INSTRUCTION" in self._agent:
            values["agent_instruction"] = self._agent["AGENT_INSTRUCTION"]
        prompt = _filled(self._agent.get("SYSTEM_PROMPT"), values)
        if prompt is None:
            self._warn("The agent's", "agent/llm_agent.py has no SYSTEM_PROMPT that can be read")
        return prompt

    def for_user(self, *, has_tools: bool) -> dict[str, Any]:
        """Fields of a task's `user`."""
        files = [folder / _GUIDELINES[has_tools] for folder in self._folders]
        if not (file := next(filter(Path.is_file, files), None)):
            missing = f"data/tau2/user_simulator/{_GUIDELINES[has_tools]}"
            self._warn("The simulated user's", f"the checkout has no {missing}")
            return {}
        guidelines = read_text(file)
        values = {
            "global_user_sim_guidelines": guidelines,
            "global_user_sim_guidelines_with_persona": guidelines.replace(
                "<PERSONA_GUIDELINES>", ""
            ),
            "instructions": "{instructions}",
        }
        prompt = _filled(self._user.get("SYSTEM_PROMPT"), values)
        stop_words = [self._user[name] for name in _STOPS if name in self._user]
        if not prompt or "{instructions}" not in prompt or not stop_words:
            self._warn(
                "The simulated user's", "user/ has no prompt and stop words that can be read"
            )
            return {}
        return {"prompt": prompt, "stop_words": stop_words, "greeting": self._greeting}

    def _warn(self, whose: str, why: str) -> None:
        text = f"{whose} prompt is ours, since {why}. Figures will differ from τ²'s."
        self.warnings[text] = None


def _filled(template: str | None, values: dict[str, str]) -> str | None:
    if template is None:
        return None
    try:
        return string.Formatter().vformat(template, (), values)
    except (LookupError, ValueError):
        return None
