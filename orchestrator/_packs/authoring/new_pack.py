"""A new pack, copied from one of the starters."""

import re
from pathlib import Path

from orchestrator._packs.authoring.draft import new_pack

from ..folder import PACK_FILE
from . import schema

_STARTERS = Path(__file__).with_name("starters")


def start_pack(out: Path, kind: str) -> None:
    with new_pack(out, given_as="DIR") as draft:
        draft.copy(_STARTERS / kind, "")
        text = (draft.root / PACK_FILE).read_text(encoding="utf-8")
        draft.write(PACK_FILE, text.replace("name: starter", f'name: "{name_for(out)}"'))
        schema.write_into(draft)


def name_for(folder: Path) -> str:
    """The nearest thing to the folder's name that a pack may be called."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:64] or "pack"
