"""A fork's settings: those that the user gave, and for the rest its origin's."""

import dataclasses
import shlex
from collections.abc import Mapping
from typing import Any

import structlog

from orchestrator._episode import players
from orchestrator._errors import InputError
from orchestrator._packs.hosts import AskedHosts, require_same_hosts
from orchestrator._settings import EpisodeLimits, Settings, SweepSettings, declarations
from orchestrator._settings.checking import group_of
from orchestrator._settings.forking import NOT_IN_A_FORK
from orchestrator._simulator.versions import GUIDED, SCRIPTED

from .origin import Origin

log = structlog.get_logger()

_NAMING_AN_AGENT = ("agent", "model", "script")
_OF_THE_USER = ("user_model", "guided_user", "persona")


def fork_settings(origin: Origin, given: Mapping[str, Any], *, as_flags: bool) -> Settings:
    """`given` is by keyword. With no agent in the result, the rest of the record is played."""
    given = {keyword: value for keyword, value in given.items() if value is not None}
    if given.get("seed") == origin.result.seed:
        del given["seed"]
    for keyword, why in NOT_IN_A_FORK.items():
        if keyword in given:
            name = declarations(Settings)[keyword].flags[0] if as_flags else keyword
            raise InputError(f"{name}: {why} Drop it.")
    for keyword in declarations(SweepSettings).keys() & given.keys():
        raise InputError(f"{keyword}: a fork keeps what was planted in its episode. Drop it.")
    if not any(given.get(keyword) for keyword in _NAMING_AN_AGENT):
        given |= _recorded_agent(origin, given)
    has_agent = any(given.get(keyword) for keyword in _NAMING_AN_AGENT)
    inherited = _conditions(origin, given) | (_user(origin, given) if has_agent else {})
    function = given.pop("agent") if callable(given.get("agent")) else None
    settings = group_of(
        Settings,
        inherited | given,
        as_flags=as_flags,
        pack=str(origin.run.path / "pack"),
        function=function,
        model_from_environment=has_agent,
    )
    _check_against(origin, settings)
    return settings


def _recorded_agent(origin: Origin, given: Mapping[str, Any]) -> dict[str, Any]:
    """Only one that the run holds. Its manifest is no consent to run a file or call a server."""
    manifest = origin.run.manifest
    if manifest.agent == players.SCRIPT:
        if any(given.get(keyword) for keyword in _OF_THE_USER):
            raise InputError(
                f"With no agent named, the rest of {origin.result.episode_id} is played as it was "
                "recorded, the user's part too. Name an agent with --model, --agent or --script."
            )
        return {}
    if manifest.agent in (players.REFERENCE, players.NOOP, *origin.run.pack().file.agents):
        return {"agent": manifest.agent}
    flags = [] if manifest.agent == players.MODEL else ["--agent", manifest.agent]
    if model := manifest.models.get("agent"):
        flags += ["--model", model.requested]
        if address := model.settings.get("base_url"):
            flags += ["--model-base-url", str(address)]
    raise InputError(
        f"{origin.run.path}: does not hold its agent, so name who takes over. For the same one, "
        f"add {shlex.join(flags)}, and any settings that it had."
    )


def _conditions(origin: Origin, given: Mapping[str, Any]) -> dict[str, Any]:
    manifest = origin.run.manifest
    limits = {
        keyword: manifest.limit_flags.get(declared.field)
        for keyword, declared in declarations(EpisodeLimits).items()
    }
    sandbox = dataclasses.asdict(manifest.sandbox_settings)
    if given.get("runtime", manifest.runtime) != manifest.runtime:
        sandbox = {}
    return {**limits, **sandbox, "seed": origin.result.seed}


def _user(origin: Origin, given: Mapping[str, Any]) -> dict[str, Any]:
    result, manifest = origin.result, origin.run.manifest
    inherited: dict[str, Any] = {}
    if manifest.personas and result.persona:
        inherited["persona"] = [result.persona]
    if given.get("user_model") or result.simulator in (None, SCRIPTED):
        return inherited
    assert result.simulator
    stamp = manifest.models.get(f"user:{result.simulator}")
    return inherited | {
        "user_model": [result.simulator.removeprefix(GUIDED)],
        "guided_user": result.simulator.startswith(GUIDED),
        "user_temperature": stamp.settings.get("temperature") if stamp else None,
    }


def _check_against(origin: Origin, settings: Settings) -> None:
    run, manifest = origin.run, origin.run.manifest
    out = settings.folders.out
    if out and out.resolve().is_relative_to(run.path.resolve()):
        raise InputError(f"--out {out}: is in the run that is forked. Choose a new folder.")
    require_same_hosts(run.path, AskedHosts(agent=manifest.allow_host), settings.sandbox)
    stamp = manifest.models.get(f"user:{origin.result.simulator}")
    address = stamp.settings.get("base_url") if stamp else None
    for user in settings.helpers.users(settings.model):
        if stamp and address and user.name == stamp.requested and not user.base_url:
            raise InputError(
                f"{run.path}: its user was played by {user.name} at {address}. Add --user-base-url "
                "with that address, or name another model with --user-model."
            )
    if manifest.prompts and not settings.prompts.given():
        log.warning(
            "The episode was played with --system-prompt or --tool-descriptions. Without them, "
            "the agent that takes over gets the pack's own."
        )
