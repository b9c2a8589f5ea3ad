"""A compose file, read as Inspect's Docker sandbox has Compose read it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator._compose import Context, NotKnownYet, read_compose
from orchestrator._errors import InputError
from orchestrator._files import Document

from .config import SandboxConfig
from .recipe import Recipe

_NETWORK = "ORCHESTRATE_COMPOSE_NETWORK"
_PASSED = "ORCHESTRATE_COMPOSE_ENV"
_OF_SAMPLE = "SAMPLE_METADATA_"


def compose_recipe(document: Document, folder: Path, metadata: Mapping[str, Any] | None) -> Recipe:
    """With no sample's metadata, raises `NotKnownYet` for a sound file that needs some."""
    passed = {name.strip() for name in os.environ.get(_PASSED, "").split(",")}
    of_sample = {
        _OF_SAMPLE + str(key).replace(" ", "_").upper(): value
        for key, value in (metadata or {}).items()
    }

    def variable(name: str) -> str | None:
        if name.startswith(_OF_SAMPLE) and metadata is None:
            raise NotKnownYet
        if name in of_sample:
            return str(of_sample[name])
        return os.environ.get(name) if name in passed else None

    context = Context(
        variable,
        how_to_set=f"To read it from this machine, set {_PASSED}={{name}}.",
        allow_network=_network_is_allowed(),
        how_to_allow=f"To allow it, set {_NETWORK}=1.",
        may_be_blank=lambda name: name.startswith(_OF_SAMPLE),
        bridge_is_consent=True,
    )
    composed = read_compose(document, folder.absolute(), context)
    given = {key: getattr(composed.sandbox, key) for key in composed.sandbox.model_fields_set}
    return Recipe(
        SandboxConfig(**given),
        composed.process,
        composed.main,
        composed.local_images,
        [str(note) for note in composed.notes],
    )


def _network_is_allowed() -> bool:
    given = os.environ.get(_NETWORK, "").strip().lower()
    if given not in ("", "0", "false", "1", "true"):
        raise InputError(f"{_NETWORK} is '{given}'. Set it to 1 or 0.")
    return given in ("1", "true")
