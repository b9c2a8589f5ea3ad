"""A suite's file, and the settings of each run that it asks for. docs/reference/suites.md describes it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, create_model, model_validator

from orchestrator._agents.services.address import names_service
from orchestrator._errors import InputError
from orchestrator._files import Document, read_document
from orchestrator._packs.format.strict import Strict
from orchestrator._settings import (
    AgentChoice,
    Declaration,
    Gates,
    ModelSettings,
    Outputs,
    PromptFiles,
    Settings,
    declarations,
)
from orchestrator._settings.checking import checked_type, group_of

FOLDER_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
FROM_HISTORY = ("previous", "last-passed")
"""What `baseline` may say in place of a path."""

UNVARIED = "default"
"""What an entry of `prompts` may say in place of a file."""

FolderName = Annotated[str, Field(pattern=FOLDER_NAME)]
Text = Annotated[str, Field(min_length=1)]

Keywords = dict[str, Any]

_SETTINGS = declarations(Settings)
_OF_THE_NIGHT = ["out", *declarations(Outputs)]
"""These are not any one run's, so a pack's entry cannot have them."""
_OF_MODEL = {one.field: one for one in declarations(ModelSettings).values() if one.field != "name"}
"""Within an entry of `models`, where they need no `model_` before their names."""
_WHO_PLAYS = ["model", "agent", "script"]
_OF_AGENT = declarations(AgentChoice)
_OF_PROMPT = declarations(PromptFiles)


def _keys(name: str, keys: Mapping[str, Declaration]) -> Any:
    """A base class with a field for each of these settings."""
    fields: dict[str, Any] = {}
    for key, declared in keys.items():
        kind = checked_type(declared, in_file=True)
        if key == "resume":
            fields[key] = kind, True
        elif declared.public_default is None:
            fields[key] = kind | None, None
        else:
            fields[key] = kind, declared.default
    return create_model(name, __base__=Strict, **fields)


def _named(keywords: Iterable[str]) -> dict[str, Declaration]:
    return {keyword: _SETTINGS[keyword] for keyword in keywords}


if TYPE_CHECKING:  # A type checker cannot follow classes that are made as the module loads.
    from orchestrator._packs.format.strict import Strict as GateKeys
    from orchestrator._packs.format.strict import Strict as _NightKeys
    from orchestrator._packs.format.strict import Strict as _PlayerKeys
    from orchestrator._packs.format.strict import Strict as _PromptKeys
    from orchestrator._packs.format.strict import Strict as _RunKeys
else:
    GateKeys = _keys("GateKeys", declarations(Gates))
    _RunKeys = _keys("RunKeys", _named(key for key in _SETTINGS if key not in _OF_THE_NIGHT))
    _NightKeys = _keys("NightKeys", _named(_OF_THE_NIGHT))
    _PlayerKeys = _keys("PlayerKeys", _named(["model"]) | _OF_AGENT | _OF_MODEL | _OF_PROMPT)
    _PromptKeys = _keys("PromptKeys", _OF_PROMPT)


def _given(keys: BaseModel) -> Keywords:
    return {key: getattr(keys, key) for key in keys.model_fields_set}


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _prompt_entry(value: Any) -> Any:
    if value == UNVARIED:
        return {}
    return {"system_prompt": value} if isinstance(value, str) else value


def prompt_files(keys: BaseModel) -> list[str]:
    """Those that this part of the suite names itself."""
    return [file for key in _OF_PROMPT if (file := getattr(keys, key))]


class Helper(Strict):
    """A model that plays the user or judges, with its own server."""

    model: Text
    base_url: Text | None = None


class RunKeys(_RunKeys):
    """Every flag of `eval`, and the longer forms that only a suite has."""

    user_models: list[Annotated[Helper, _short_for("model")]] = []
    judge_model: Annotated[Helper | None, _short_for("model")] = None
    gates: GateKeys = GateKeys()

    @model_validator(mode="after")
    def _says_each_once(self) -> Self:
        if {"user_model", "user_models"} <= self.model_fields_set:
            raise ValueError("has both user_model and user_models. Keep one.")
        if twice := self.model_fields_set & self.gates.model_fields_set:
            raise ValueError(f"has {min(twice)} both by itself and in gates. Keep one.")
        return self

    def keywords(self) -> Keywords:
        """Those that it gives. The servers of its longer forms are among them, though no settings."""
        given = {key: value for key, value in _given(self).items() if key in _SETTINGS}
        given.update(_given(self.gates))
        if "user_models" in self.model_fields_set:
            given["user_model"] = [user.model for user in self.user_models]
        if "user_model" in given:
            given["user_servers"] = {u.model: u.base_url for u in self.user_models if u.base_url}
        if self.judge_model:
            given.update(judge_model=self.judge_model.model, judge_server=self.judge_model.base_url)
        elif "judge_model" in given:
            given["judge_server"] = None
        return given


class PackEntry(RunKeys):
    """A pack, and the settings in which its runs differ from the suite's."""

    pack: Text
    label: FolderName | None = None


class ModelEntry(_PlayerKeys):
    """Who plays each pack."""

    label: FolderName | None = None

    @model_validator(mode="after")
    def _names_who_plays(self) -> Self:
        given = {key for key, value in _given(self).items() if value not in (None, {})}
        if given.isdisjoint(_WHO_PLAYS):
            raise ValueError("names nobody. Add `model`, `agent` or both.")
        if "model" not in given and (unused := given & _OF_MODEL.keys() - {"retries", "timeout"}):
            raise ValueError(f"{min(unused)} needs `model`. Add it.")
        return self

    def keywords(self) -> Keywords:
        given = _given(self)
        given.pop("label", None)
        keywords = {key: declared.keyword for key, declared in _OF_MODEL.items()}
        return {keywords.get(key, key): value for key, value in given.items()}


class PromptEntry(_PromptKeys):
    """One way to instruct whoever plays."""

    label: FolderName | None = None

    def keywords(self) -> Keywords:
        return {key: value for key, value in _given(self).items() if key in _OF_PROMPT}


class SuiteFile(RunKeys, _NightKeys):
    """Packs × models × prompts, and the settings that their runs share."""

    name: FolderName
    packs: list[Annotated[PackEntry, _short_for("pack")]] = Field(min_length=1)
    models: list[Annotated[ModelEntry, _short_for("model")]] = Field([], min_length=1)
    prompts: list[Annotated[PromptEntry, BeforeValidator(_prompt_entry)]] = Field([], min_length=1)

    @model_validator(mode="after")
    def _names_models_once(self) -> Self:
        levels: list[RunKeys] = [self, *self.packs]
        if self.models and any("model" in keys.model_fields_set for keys in levels):
            raise ValueError("has both `model` and `models`. Keep one.")
        return self

    @model_validator(mode="after")
    def _varies_each_once(self) -> Self:
        varied = {key for prompt in self.prompts for key in prompt.keywords()}
        if twice := varied & {key for who in self.models for key in who.keywords()}:
            raise ValueError(f"has {min(twice)} both in `models` and in `prompts`. Keep one.")
        return self

    def night_keywords(self, beside: Path) -> Keywords:
        return _from_folder({k: v for k, v in _given(self).items() if k in _OF_THE_NIGHT}, beside)

    def run_settings(
        self,
        pack: PackEntry,
        who: ModelEntry | None,
        file: Path,
        overrides: Keywords,
        prompt: PromptEntry | None = None,
    ) -> Settings:
        """The keys of the suite, the pack, the model, the prompt and `overrides`: the last wins."""
        given = self.keywords() | pack.keywords()
        if who:
            own = who.keywords()
            if not own.get("model"):
                # What the suite says of models is for those entries that have one.
                for declared in _OF_MODEL.values():
                    given.pop(declared.keyword, None)
            given |= own
        if prompt:
            given |= prompt.keywords()
        if not any(given.get(key) for key in _WHO_PLAYS):
            raise InputError("names nobody to play. Add `models` to the suite.")
        user_servers = given.pop("user_servers", {})
        if judge_server := given.pop("judge_server", None):
            given["judge_base_url"] = judge_server
        given = {key: value for key, value in given.items() if key not in _OF_THE_NIGHT}
        beside = file.parent
        parts = [self, *self.packs, *self.models, *self.prompts]
        return group_of(
            Settings,
            {"resume": True} | _from_folder(given, beside) | overrides,
            pack=str(beside / pack.pack) if (beside / pack.pack).exists() else pack.pack,
            user_servers=user_servers,
            model_from_environment=False,
            own_files=(file, *(beside / name for part in parts for name in prompt_files(part))),
        )

    def history_baseline(self, pack: PackEntry) -> str | None:
        """Which night the pack's runs are held against, where that is left to the history."""
        baseline = (self.keywords() | pack.keywords()).get("baseline")
        return baseline if baseline in FROM_HISTORY else None


def read_suite(path: Path) -> tuple[SuiteFile, Document]:
    document = read_document(path)
    return document.read_as(TypeAdapter(SuiteFile)), document


def _from_folder(given: Keywords, beside: Path) -> Keywords:
    """With each path starting at the folder of the suite's file."""
    placed = dict(given)
    for key, value in given.items():
        if key == "baseline" and value in FROM_HISTORY:
            placed[key] = None
        elif value and _SETTINGS[key].kind is Path:
            placed[key] = beside / value
        elif value and _SETTINGS[key].kind == list[Path]:
            placed[key] = [beside / one for one in value]
    if (agent := given.get("agent")) and not names_service(agent):
        file = beside / agent.partition("@")[0]
        if file.suffix and file.is_file():
            placed["agent"] = str(beside / agent)
    return placed
