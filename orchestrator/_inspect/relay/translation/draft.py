"""A translation while its request is being read."""

import base64
import mimetypes
import re
from collections.abc import Collection
from typing import Any

from inspect_ai.model import (
    Content,
    ContentAudio,
    ContentDocument,
    ContentImage,
    ContentText,
    ContentVideo,
    GenerateConfig,
    ResponseSchema,
)
from pydantic import ValidationError

from ..apis import Api
from ..screening.phrases import shown
from ..screening.tools import runs_in_program
from .conversation import Conversation
from .reasoning import unpacked
from .schemas import json_schema
from .toolbox import Toolbox
from .values import Json, mapping, names, text

_NOISE = names("""
    model stream stream_options metadata client_metadata user safety_identifier store include labels
    service_tier speed inference_geo betas anthropic_beta anthropic_version diagnostics cache_control
    prompt_cache_key prompt_cache_options prompt_cache_retention storage_routing prediction
""")
"""Fields that cannot change what the model says."""
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(?:;[^;,]*)*?;base64,", re.I | re.ASCII)
_AUDIO: dict[str, Any] = {"audio/wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_VIDEO: dict[str, Any] = {"video/mp4": "mp4", "video/mpeg": "mpeg", "video/quicktime": "mov"}


class Draft:
    """What each API's reader fills in."""

    def __init__(self) -> None:
        self.conversation = Conversation()
        self.toolbox = Toolbox()
        self.removed: list[str] = []
        self.unworkable: str | None = None
        self._settings: Json = {}

    def config(self) -> GenerateConfig:
        return GenerateConfig(**self._settings)

    def set(self, **settings: Any) -> None:
        """By Inspect's names. None is no setting."""
        for name, value in settings.items():
            if value is None or value == []:
                continue
            try:
                self._settings[name] = getattr(GenerateConfig(**{name: value}), name)
            except ValidationError:
                self.removed.append(f"the setting {name}, whose value has no translation")

    def set_format(self, kind: str, details: Json) -> None:
        """The form that the reply's text must have."""
        if kind == "json_schema":
            self._settings["response_schema"] = ResponseSchema(
                name=text(details, "name", "response"),
                description=text(details, "description", "") or None,
                json_schema=json_schema(mapping(details, "schema")),
                strict=details.get("strict") is True or None,
            )
        elif kind not in ("", "text"):
            self.removed.append(f"the response format {shown(kind)}")

    def leave_others(self, holder: Json, read: Collection[str], within: str = "") -> None:
        for name, value in holder.items():
            if name not in read and name not in _NOISE and value not in (None, False, [], {}):
                self.removed.append(f"the field {within}{shown(name)}")

    def leave_part(self, kind: Any) -> ContentText:
        self.removed.append(f"content of the type {shown(kind)}")
        return ContentText(text=f"[Content of the type {shown(kind)} was left out here.]")

    def leave_tool(self, api: Api, tool: Json) -> None:
        kind = shown(tool.get("type"))
        self.removed.append(f"the tool {kind}")
        if runs_in_program(api, tool):
            self.unworkable = f"its tool {kind} needs a model that speaks {api.value}."

    def reasoning(self, given: Any) -> None:
        """`given` is what the program kept for the provider."""
        if found := unpacked(given):
            self.conversation.reasoned(found)
        elif given:
            self.removed.append("reasoning that another provider signed")

    def media(self, given: str, mime_type: str = "", name: str = "") -> Content:
        """`given` is a data URL, or base64. Inspect is never handed anything else."""
        if head := _DATA_URL.match(given[:300]):
            given, mime_type = given[head.end() :], head[1] or mime_type
        mime_type = (mime_type or mimetypes.types_map.get(name[name.rfind(".") :], "")).lower()
        try:
            standard = "".join(given.split()).replace("-", "+").replace("_", "/")
            data = base64.b64decode(standard, validate=True)
        except ValueError:
            data = b""
        if not data:
            self.removed.append("a file that was not sent inline")
            return ContentText(text="[A file was left out here.]")
        url = f"data:{mime_type};base64,{standard}"
        if re.fullmatch(r"image/[a-z0-9.+-]+", mime_type):
            return ContentImage(image=url)
        if mime_type in _AUDIO:
            return ContentAudio(audio=url, format=_AUDIO[mime_type])
        if mime_type in _VIDEO:
            return ContentVideo(video=url, format=_VIDEO[mime_type])
        if mime_type.startswith("text/") or mime_type == "application/json":
            return ContentText(text=data.decode(errors="replace"))
        if mime_type == "application/pdf" or data.startswith(b"%PDF"):
            url = f"data:application/pdf;base64,{standard}"
            return ContentDocument(document=url, filename=name or "document.pdf")
        return self.leave_part(mime_type)
