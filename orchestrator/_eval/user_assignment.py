"""Who plays the user in each episode of the plan."""

import hashlib
import re

from orchestrator._episode import players
from orchestrator._episode.job import Entry
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._settings import PlanSettings
from orchestrator._simulator.versions import GUIDED, SCRIPTED

_FAMILIES = {
    "OpenAI": r"gpt|\bo\d",
    "Claude": "claude",
    "Gemini": "gemini|gemma",
    "Llama": "llama",
    "Mistral": "mistral|mixtral|codestral|devstral|magistral",
    "Qwen": "qwen|qwq",
    "DeepSeek": "deepseek",
}


def assign_users(
    plan: list[Entry], pack: Pack, asked: PlanSettings, models: list[str], agent: str
) -> list[Entry]:
    """Simulators and personas take turns, by task and trial alone, so that a subset agrees."""
    personas = asked.personas
    names = pack.tasks(asked.seed) if personas or len(models) > 1 else ()
    order = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
    places = {name: place for place, name in enumerate(order)}
    fixed_steps = agent in (players.REFERENCE, players.NOOP, players.SCRIPT)
    guided = any(name.startswith(GUIDED) for name in models)

    def with_user(entry: Entry) -> Entry:
        if not (user := pack.tasks(entry.seed)[entry.task_id].user):
            return entry
        if user.needs_model and guided and not entry.steps_only:
            raise InputError(
                f"The user of task {entry.task_id} is described in free text, so it has no script "
                "for --guided-user. Drop that flag, or give the user a 'reason' and 'facts'."
            )
        if user.needs_model and not models and not fixed_steps:
            raise InputError(
                f"The user of task {entry.task_id} is described in free text, which only a model "
                "can play. Add --user-model NAME."
            )
        if user.prompt and personas:
            raise InputError(
                f"The user of task {entry.task_id} has a prompt of its own, which takes no "
                "persona. Drop --persona."
            )
        round_, turn = divmod(places.get(entry.task_id, 0) + entry.trial, len(models) or 1)
        simulator: str | None = SCRIPTED
        if models:
            simulator = models[turn]
        elif user.needs_model:
            simulator = None
        persona = personas[round_ % len(personas)] if personas else user.persona
        return entry.model_copy(
            update={"simulator": simulator, "persona": None if user.prompt else persona}
        )

    plan = [with_user(entry) for entry in plan]
    if (models or personas) and not any(entry.persona or entry.simulator for entry in plan):
        raise InputError("None of these tasks has a user. Drop --user-model and --persona.")
    return plan


def family(model: str) -> str:
    name = model.rpartition("/")[2].lower()
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split(r"[^a-z]", name)[0] or name)
