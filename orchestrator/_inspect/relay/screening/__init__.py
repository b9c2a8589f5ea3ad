"""Takes out of a program's request whatever would lead out of the sandbox, or into the user's account.

All else is left as it is, unknown fields included. A request may have any shape, and none raises.
"""

from collections.abc import Collection
from typing import Any

from ..apis import Api
from .fields import screen_fields
from .media import screen_media
from .phrases import shown
from .tools import ToolScreen

_PROVIDERS_ITEMS = (
    "web_search_",
    "file_search_",
    "code_interpreter_",
    "image_generation_",
    "mcp_",
    "multi_agent_",
    "video_",
)
"""How the types of a provider's own calls begin. It looks them up by their ids."""


def screen(api: Api, body: dict[str, Any], known_responses: Collection[str]) -> list[str]:
    """Edits `body`, and returns a phrase for each thing removed.

    `known_responses` are the ids of the replies that this episode has had.
    """
    removed = screen_fields(body, known_responses)
    if api is Api.RESPONSES:
        removed += _screen_items(body.get("input"))
    removed += ToolScreen(api).screen(body)
    removed += screen_media(api, body)
    return list(dict.fromkeys(removed))


def _screen_items(items: Any) -> list[str]:
    if not isinstance(items, list):
        return []
    phrases = [_as_stored(item) for item in items]
    items[:] = [item for item, phrase in zip(items, phrases, strict=True) if not phrase]
    return list(filter(None, phrases))


def _as_stored(item: Any) -> str | None:
    if not isinstance(item, dict):
        return None
    kind = item.get("type")
    if kind == "item_reference" or (not kind and "id" in item and not item.get("role")):
        return "a reference to a stored item"
    if isinstance(kind, str) and kind.startswith(_PROVIDERS_ITEMS):
        return f"the provider's item {shown(kind)}"
    return None
