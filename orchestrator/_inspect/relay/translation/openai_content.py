"""Reads the parts of a message in either of OpenAI's APIs."""

from inspect_ai.model import Content, ContentImage, ContentText

from .draft import Draft
from .values import Json, mapping, parts, text

_TEXTS = {
    "text": "text",
    "input_text": "text",
    "output_text": "text",
    "refusal": "refusal",
    # Codex marks so what one of its agents writes to another. Only OpenAI's models encrypt it.
    "encrypted_content": "encrypted_content",
}


def content_of(holder: Json, key: str, draft: Draft) -> list[Content]:
    return [_part(part, draft) for part in parts(holder, key)]


def _part(part: Json, draft: Draft) -> Content:
    kind = text(part, "type", "text")
    if kind in _TEXTS:
        return ContentText(text=text(part, _TEXTS[kind]))
    if kind in ("image_url", "input_image"):
        inner = part["image_url"] if isinstance(part.get("image_url"), dict) else part
        image = draft.media(text(inner, "url", "") or text(inner, "image_url", ""), "image/png")
        if isinstance(image, ContentImage) and inner.get("detail") in ("low", "high", "original"):
            image.detail = inner["detail"]
        return image
    if kind in ("file", "input_file"):
        file = mapping(part, "file") or part
        return draft.media(text(file, "file_data", ""), name=text(file, "filename", ""))
    if kind == "input_audio":
        audio = mapping(part, "input_audio") or part
        data = text(audio, "data", "") or text(audio, "audio_url", "")
        return draft.media(data, f"audio/{text(audio, 'format', 'wav')}")
    return draft.leave_part(kind)
