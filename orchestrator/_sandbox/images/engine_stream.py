"""Builds and pulls, which the engine answers with a stream of JSON messages.

The client's own `build` knows no BuildKit, and fails if any credential helper does.
"""

from collections.abc import Iterator, Mapping
from typing import IO, Any

import docker
from docker.utils.json_stream import json_stream

from orchestrator._errors import EngineRefusal

from ..docker.engine import Engine

SILENCE_SECONDS = 3600


def messages(
    engine: Engine,
    path: str,
    query: Mapping[str, str | None],
    headers: Mapping[str, str | bytes],
    body: IO[bytes] | None = None,
) -> Iterator[dict[str, Any]]:
    """Raises what the engine gives as its reason, whether before the stream or in it."""
    api = engine.api
    with api.post(
        f"{api.base_url}/v{api.api_version}{path}",
        params=query,
        headers=headers,
        data=body,
        stream=True,
        timeout=SILENCE_SECONDS,
    ) as response:
        if not response.ok:
            try:
                raise EngineRefusal(response.json()["message"])
            except (ValueError, KeyError, TypeError):
                raise EngineRefusal(f"{response.status_code} {response.text[:500]}") from None
        try:
            for message in json_stream(response.iter_content(None)):
                if why := (message.get("errorDetail") or {}).get("message") or message.get("error"):
                    raise EngineRefusal(why.strip())
                yield message
        except docker.errors.StreamParseError:
            raise EngineRefusal("its answer broke off") from None
