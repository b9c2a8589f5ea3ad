"""Finds a request's replies among recorded exchanges."""

from __future__ import annotations

import base64
import json

from .services import HttpError, Request, Response, form_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STRIPPED = "[stripped]"
"""Stands where a secret was. In a recorded request it matches anything."""


class Playback:
    """An episode's recorded replies, queued by the request that they answer."""

    def __init__(self, exchanges: list[dict[str, Any]]) -> None:
        self.hosts = {exchange["request"]["host"] for exchange in exchanges}
        self._recorded: dict[str, tuple[dict[str, Any], list[Response]]] = {}
        for exchange in exchanges:
            asked, reply = exchange["request"], exchange["response"]
            _, replies = self._recorded.setdefault(json.dumps(asked, sort_keys=True), (asked, []))
            body = base64.b64decode(reply["base64"]) if "base64" in reply else reply["text"]
            replies.append(Response(reply["status"], body, headers=reply["headers"]))

    def replies(self, request: Request) -> list[Response]:
        """Those still to be played, in order. The caller removes each as it is used."""
        sent: dict[str, Any] = {"host": request.host, "path": request.path, "query": request.query}
        bodies = {"text": request.text, "form": form_fields(request.text)}
        try:
            sent["json"] = request.json()
        except HttpError:
            sent["json"] = None
        methods = [request.method]
        if request.method == "HEAD":
            methods.append("GET")
        for method in methods:
            given = {**sent, **bodies, "method": method}
            fitting = [
                (asked, replies)
                for asked, replies in self._recorded.values()
                if all(_fits(part, given[name]) for name, part in asked.items())
            ]
            if fitting:
                # One that was recorded with its body is a closer fit than one without.
                replies = max(fitting, key=lambda found: len(found[0]))[1]
                if method != request.method:
                    # A HEAD that borrows a GET's reply does not use it up.
                    return replies[:1]
                return replies
        return []


def _fits(recorded: Any, given: Any) -> bool:
    if recorded == STRIPPED:
        return True
    if isinstance(recorded, dict) and isinstance(given, dict):
        return _fields_fit(recorded, given)
    if isinstance(recorded, list) and isinstance(given, list):
        return len(recorded) == len(given) and all(map(_fits, recorded, given))
    if isinstance(recorded, str) and isinstance(given, str) and STRIPPED in recorded:
        first, *middle, last = recorded.split(STRIPPED)
        reached = len(first)
        for part in middle:
            if (found := given.find(part, reached)) < 0:
                return False
            reached = found + len(part)
        return given.startswith(first) and given[reached:].endswith(last)
    return bool(recorded == given) and isinstance(recorded, bool) == isinstance(given, bool)


def _fields_fit(recorded: dict[str, Any], given: dict[str, Any]) -> bool:
    """No field may be added, and only one that held a secret may be left out."""
    if not given.keys() <= recorded.keys():
        return False
    for key, value in recorded.items():
        if key in given:
            if not _fits(value, given[key]):
                return False
        elif value != STRIPPED:
            return False
    return True
