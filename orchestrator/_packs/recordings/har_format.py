"""The part of the HAR format that a recording needs."""

import base64
import ipaddress
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from orchestrator._world.services import HOST_NAME


class _Part(BaseModel):
    """Recorders add fields of their own, and write null for those that they lack."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None}


class HarPair(_Part, coerce_numbers_to_str=True):
    """A header, a cookie or a form's field."""

    name: str
    value: str = ""


class HarPosted(_Part):
    """A request's body, as text or as a form's fields."""

    mimeType: str = ""
    text: str = ""
    params: list[HarPair] = []
    file: str = Field("", alias="_file")

    @field_validator("params", mode="before")
    @classmethod
    def _only_of_forms(cls, params: Any, info: ValidationInfo) -> Any:
        """Browsertime lists a JSON body's fields here, with too little to rebuild the body from."""
        if "json" in info.data.get("mimeType", "").lower():
            return []
        return params


class HarRequest(_Part):
    """A recorded request, whose URL is reduced to what can be served."""

    method: str = Field(pattern=r"^[A-Za-z]+$")
    url: str
    headers: list[HarPair] = []
    cookies: list[HarPair] = []
    postData: HarPosted = HarPosted()

    @field_validator("url")
    @classmethod
    def _reachable(cls, url: str) -> str:
        url = url.strip()
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if not parts.scheme:
            raise ValueError("is not a whole URL. Write it like https://api.example/issues.")
        if parts.scheme not in ("http", "https"):
            return url
        host = (parts.hostname or "").removesuffix(".")
        if not HOST_NAME.fullmatch(host) or (_is_address(host) and host != "127.0.0.1"):
            raise ValueError("has a host that cannot be served. Use a name like api.example.")
        return parts._replace(netloc=host, fragment="", path=parts.path or "/").geturl()


class HarContent(_Part):
    """A reply's body."""

    size: float = 0
    mimeType: str = ""
    text: str | None = None
    encoding: str = ""
    file: str = Field("", alias="_file")

    @model_validator(mode="after")
    def _decoded(self) -> "HarContent":
        """Only a body that is not UTF-8 stays in base64."""
        if self.encoding.lower() not in ("", "base64", "utf-8", "utf8"):
            raise ValueError("has an encoding other than base64. Decode the text, and drop it.")
        in_base64 = self.encoding.lower() == "base64" and bool(self.text)
        self.encoding = "base64" if in_base64 else ""
        if self.encoding and self.text:
            try:
                self.text = base64.b64decode("".join(self.text.split()), validate=True).decode()
                self.encoding = ""
            except UnicodeDecodeError:
                pass
            except ValueError:
                raise ValueError("has text that is not base64. Export the file again.") from None
        return self


class HarResponse(_Part):
    """A recorded reply."""

    status: int = Field(le=599)
    headers: list[HarPair] = []
    cookies: list[HarPair] = []
    content: HarContent = HarContent()

    def header(self, name: str) -> str:
        return next((one.value.strip() for one in self.headers if one.name.lower() == name), "")


class HarEntry(_Part):
    """One request with its reply."""

    request: HarRequest
    response: HarResponse

    @property
    def finished(self) -> bool:
        """Not a cancelled request, a data: URL or a WebSocket."""
        web = urlsplit(self.request.url).scheme in ("http", "https")
        return web and self.response.status >= 200

    @property
    def replayable(self) -> bool:
        """Finished, and not a reply whose body was left out of the file.

        Task digests cover what is replayed, so a stricter rule would move those of unchanged packs.
        """
        content = self.response.content
        needs_body = self.request.method != "HEAD" and self.response.status // 100 != 3
        return self.finished and not (needs_body and content.text is None and content.size > 0)


class _Log(_Part):
    """The entries. Its comment marks a file that has been stripped."""

    entries: list[HarEntry]
    comment: str = ""


class Har(_Part):
    """The top level of a HAR file."""

    log: _Log


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
