"""Replaces the media that a provider would have to fetch, by address, path or id, with a text."""

import re
from typing import Any

from ...models.fields import objects
from ..apis import Api

IN_ITS_PLACE = "[A file was left out here. Only files sent inline can be shown.]"
_PHRASE = "a file given by its address or id"
_BLANK_IMAGE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA"
    "60e6kgAAAABJRU5ErkJggg=="
)

_ROOTS = ("messages", "input", "contents", "system", "instructions", "systemInstruction")
_NESTS = frozenset(["content", "output", "parts", "source", "functionResponse", "images"])
"""Where parts can be. A call's arguments are the program's own affair, whatever their keys."""
_MEDIA_TYPE = re.compile("image|audio|video|file|document|screenshot|upload")
_MEDIA_KEY = re.compile(r"(input_)?(image|audio|video|file|document)(_url|_id|_uri|_?[dD]ata)?")
_ADDRESS_KEY = re.compile(r"(^|_)(url|uri|path)$|^(file_id|fileUri|image|audio|video)$")
_DATA_KEYS = ("data", "file_data")
_USUAL_KEYS = frozenset(["type", "role", "content", "text", "id", "name", "input", "call_id"])


def screen_media(api: Api, body: dict[str, Any]) -> list[str]:
    removed = []
    holders: list[dict[str, Any]] = []
    for root in (body.get(name) for name in _ROOTS):
        holders += [root] if isinstance(root, dict) else objects(root)
    for message in holders:
        if isinstance(message.get("audio"), dict) and message["audio"].get("id"):
            del message["audio"]
            removed.append(_PHRASE)
    # Some servers take a part where a message should be.
    for name in _ROOTS:
        if isinstance(body.get(name), list):
            removed += _replace_bare_parts(api, body[name])
    while holders:
        holder = holders.pop()
        for name in _NESTS & holder.keys():
            inner = holder[name]
            if isinstance(inner, list):
                for place, part in enumerate(inner):
                    if _is_fetched(part):
                        inner[place] = _text_part(api, holder.get("role"))
                        removed.append(_PHRASE)
                holders += objects(inner)
            elif name != "source" and _is_fetched(inner):
                holder[name] = _in_place_of_one(api, inner)
                removed.append(_PHRASE)
            elif isinstance(inner, dict):
                holders.append(inner)
    return removed


def _replace_bare_parts(api: Api, items: list[Any]) -> list[str]:
    places = [place for place, item in enumerate(items) if _is_fetched(item)]
    for place in places:
        items[place] = {"role": "user", "content": [_text_part(api, "user")]}
    return [_PHRASE for _ in places]


def _text_part(api: Api, role: Any) -> dict[str, Any]:
    if api is Api.GOOGLE:
        return {"text": IN_ITS_PLACE}
    if api is not Api.RESPONSES:
        return {"type": "text", "text": IN_ITS_PLACE}
    return {"type": "output_text" if role == "assistant" else "input_text", "text": IN_ITS_PLACE}


def _in_place_of_one(api: Api, part: dict[str, Any]) -> Any:
    if part.get("type") == "computer_screenshot":  # Only an image is taken there.
        return {"type": "computer_screenshot", "image_url": _BLANK_IMAGE}
    return [_text_part(api, None)]


def _is_fetched(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    kind = part.get("type")
    if isinstance(kind, str) and _MEDIA_TYPE.search(kind):
        return _points_away(part)
    # vLLM goes by the keys, whatever the type.
    media = {key: part[key] for key in part.keys() - _USUAL_KEYS if _MEDIA_KEY.fullmatch(key)}
    return bool(media) and _points_away(media)


def _points_away(part: dict[str, Any]) -> bool:
    pending: list[tuple[str, Any]] = [("", part)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            if key == "source" and value.get("type") in ("text", "content"):
                continue
            pending += value.items()
        elif isinstance(value, list):
            pending += [(key, one) for one in value]
        elif isinstance(value, str) and value and value[:5].lower() != "data:":
            is_base64 = not re.search("[:.]", value[:200])
            if _ADDRESS_KEY.search(key) or (key in _DATA_KEYS and not is_base64):
                return True
    return False
