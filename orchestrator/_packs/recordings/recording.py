"""Reads a HAR file into exchanges that a mock API can replay, with its secrets stripped."""

import base64
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from pydantic import TypeAdapter

from orchestrator._files import BadSyntax, json_values
from orchestrator._files.text import MAX_FILE_BYTES
from orchestrator._world import hashing
from orchestrator._world.http_wire import FRAMING_HEADERS
from orchestrator._world.services import Request, form_fields

from .body_files import TOO_LARGE, BodyFiles
from .har_format import Har, HarContent, HarEntry, HarPair, HarPosted, HarRequest, HarResponse
from .har_source import open_har
from .not_modified import with_cached_bodies
from .stripping import Stripper

# A recorded body is already decoded, and is served over plain HTTP.
_DROPPED_HEADERS = (*FRAMING_HEADERS, "content-encoding", "strict-transport-security", "alt-svc")
_FORM = "application/x-www-form-urlencoded"


_HAR = TypeAdapter(Har)


class Recording:
    """One HAR file's replayable entries, without their secrets."""

    def __init__(self, path: Path) -> None:
        with open_har(path) as source:
            log = source.document.read_as(_HAR).log
            bodies = BodyFiles(source)
            for index, entry in enumerate(log.entries):
                bodies.fill(entry, ("log", "entries", index))
        entries = [entry for entry in log.entries if entry.replayable]
        # A run's copy must load as its original did, so it is not changed a second time.
        if log.comment != _log(entries)["comment"]:
            stripper = Stripper()
            for _ in range(2):
                stripped = [_stripped(entry, stripper) for entry in entries]
            entries = with_cached_bodies(stripped)
        if not entries:
            problem = "holds no finished HTTP request with its reply. Export it with content."
            raise source.document.error(("log", "entries"), problem)
        # Counted before it is built too, since many 304s can repeat one large body.
        if sum(len(entry.response.content.text or "") for entry in entries) > MAX_FILE_BYTES:
            raise source.document.error(("log",), TOO_LARGE)
        self.har = source.stand_in(json.dumps({"log": _log(entries)}, indent=1).encode())
        """The file with its bodies and without its secrets, for wherever the pack is copied."""
        if len(self.har) > MAX_FILE_BYTES:
            raise source.document.error(("log",), TOO_LARGE)
        self.body_files = bodies.files
        self._entries = entries
        self.hosts = {urlsplit(entry.request.url).netloc for entry in entries}

    def exchanges(self, served: set[str]) -> list[dict[str, Any]]:
        """Links to the served hosts lose their https and their port, so that they still work."""
        hosts = "|".join(map(re.escape, sorted(served)))
        link = re.compile(rf"https?(:\\?/\\?/(?:{hosts}))(?::\d+)?(?!\.?[\w-])")
        return [
            {"request": _request(entry.request), "response": _reply(entry.response, link)}
            for entry in self._entries
        ]


def _log(entries: list[HarEntry]) -> dict[str, Any]:
    dumped = [entry.model_dump(exclude_defaults=True) for entry in entries]
    return {"version": "1.2", "comment": f"Stripped: {hashing.digest(dumped)}", "entries": dumped}


def _stripped(entry: HarEntry, stripper: Stripper) -> HarEntry:
    request, response = entry.request, entry.response
    posted = request.postData
    for header in request.headers:
        stripper.header(header.name, header.value)
    for cookie in (*request.cookies, *response.cookies):
        stripper.header("cookie", f"={cookie.value}")
    sent = posted.text or urlencode([(pair.name, pair.value) for pair in posted.params])
    if posted.mimeType.lower().startswith("multipart/"):
        sent = ""  # Its boundary differs each time, so it could never match.
    origin, rest = re.split(r"(?<=[^:/])/", request.url, maxsplit=1)
    url = f"{origin}/{stripper.text(rest)}"
    headers = []
    for header in response.headers:
        # Even a header that is dropped may teach the stripper a secret.
        value = stripper.header(header.name, header.value)
        dropped = header.name.lower() in _DROPPED_HEADERS or header.name.startswith(":")
        if value is not None and not dropped:
            headers.append(HarPair(name=header.name, value=value))
    content, text = response.content, response.content.text or ""
    if content.encoding:
        data = stripper.text(base64.b64decode(text).decode("latin-1")).encode("latin-1")
        text = base64.b64encode(data).decode()
    else:
        text = stripper.body(text)
    return HarEntry(
        request=HarRequest(
            method=request.method.upper(),
            url=url,
            postData=HarPosted(mimeType=posted.mimeType, text=stripper.body(sent)),
        ),
        response=HarResponse(
            status=response.status,
            headers=headers,
            content=HarContent(mimeType=content.mimeType, text=text, encoding=content.encoding),
        ),
    )


def _request(recorded: HarRequest) -> dict[str, Any]:
    url, posted = urlsplit(recorded.url), recorded.postData
    request = Request(recorded.method, url.netloc, f"{url.path}?{url.query}", {}, b"")
    asked = {name: getattr(request, name) for name in ("method", "host", "path", "query")}
    if not posted.text:
        return asked
    try:
        return {**asked, "json": json_values.parse(posted.text)}
    except BadSyntax:
        if posted.mimeType.lower().startswith(_FORM):
            return {**asked, "form": form_fields(posted.text)}
        return {**asked, "text": posted.text}


def _reply(response: HarResponse, link: re.Pattern[str]) -> dict[str, Any]:
    content = response.content
    headers: dict[str, str] = {}
    for header in response.headers:
        name, value = header.name.title(), link.sub(r"http\1", header.value)
        if name in headers:
            value = f"{headers[name]}, {value}"
        headers[name] = value
    if content.mimeType:
        headers.setdefault("Content-Type", content.mimeType)
    if content.encoding:
        return {"status": response.status, "headers": headers, "base64": content.text}
    if "Content-Type" in headers:
        # Whatever it was sent in, the text is now served as UTF-8.
        headers["Content-Type"] = re.sub(
            r"(?i)charset=[^;]+", "charset=utf-8", headers["Content-Type"]
        )
    text = link.sub(r"http\1", content.text or "")
    return {"status": response.status, "headers": headers, "text": text}
