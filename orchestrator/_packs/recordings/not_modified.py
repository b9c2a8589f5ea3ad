"""Turns each 304 into the reply that it stood for. The recorder had a cache; an agent has none."""

from collections import defaultdict

from .har_format import HarEntry, HarResponse


def with_cached_bodies(entries: list[HarEntry]) -> list[HarEntry]:
    """A 304 whose body is nowhere in the file is left out."""
    earlier: dict[str, list[HarResponse]] = defaultdict(list)
    by_version = {
        (entry.request.url, version): entry.response
        for entry in entries
        if _gives_body(entry)
        and entry.response.content.text
        and (version := _version(entry.response))
    }
    kept = []
    for entry in entries:
        url, reply = entry.request.url, entry.response
        # To other methods a 304 is an answer in itself, such as "already started".
        if reply.status == 304 and entry.request.method in ("GET", "HEAD"):
            cached = _latest_alike(earlier[url], reply)
            # An empty body may be one that the recorder did not save.
            if not (cached and cached.content.text):
                cached = by_version.get((url, _version(reply)), cached)
            if not (cached or reply.content.text or entry.request.method == "HEAD"):
                continue
            kept.append(HarEntry(request=entry.request, response=_in_full(reply, cached or reply)))
        else:
            kept.append(entry)
        if _gives_body(kept[-1]):
            earlier[url].append(kept[-1].response)
    return kept


def _gives_body(entry: HarEntry) -> bool:
    reply = entry.response
    from_cache = reply.status == 304 and bool(reply.content.text)
    return entry.request.method == "GET" and (reply.status == 200 or from_cache)


def _version(reply: HarResponse) -> str:
    return reply.header("etag").removeprefix("W/") or reply.header("last-modified")


def _latest_alike(earlier: list[HarResponse], reply: HarResponse) -> HarResponse | None:
    """The last that is not marked as another version."""
    tag = reply.header("etag").removeprefix("W/")
    for one in reversed(earlier):
        if tag and one.header("etag"):
            differs = _version(one) != tag
        else:
            dates = {one.header("last-modified"), reply.header("last-modified")} - {""}
            differs = len(dates) > 1
        if not differs:
            return one
    return None


def _in_full(reply: HarResponse, cached: HarResponse) -> HarResponse:
    """As a cache does, it takes the newer headers, but for the type of the body that it keeps."""
    content, newer = reply.content, reply.headers
    if not content.text:
        content = cached.content
        newer = [header for header in newer if header.name.lower() != "content-type"]
    replaced = {header.name.lower() for header in newer}
    older = [header for header in cached.headers if header.name.lower() not in replaced]
    return HarResponse(status=200, headers=[*older, *newer], content=content)
