"""Builds a page that has no script. Data reaches it only as text and as attributes' values."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from orchestrator._terminal import inert

Child = Element | str | None


def el(spec: str, *children: Child, **attributes: str) -> Element:
    """`el("p.quiet", "words", el("b", "more"))`. An underscore in an attribute's name is a dash."""
    tag, *classes = spec.split(".")
    node = Element(tag, {name.replace("_", "-"): inert(v) for name, v in attributes.items()})
    if classes:
        node.set("class", " ".join(classes))
    for child in children:
        if isinstance(child, Element):
            node.append(child)
        elif child and len(node):
            node[-1].tail = (node[-1].tail or "") + inert(child)
        elif child:
            node.text = (node.text or "") + inert(child)
    return node


def section(title: str, *children: Child) -> Element:
    return el("section", el("h2", title), *children, aria_label=title)


def bullets(spec: str, lines: Sequence[str]) -> Element | None:
    return el(spec, *(el("li", line) for line in lines)) if lines else None


def facts(pairs: Iterable[tuple[str, Child]]) -> Element:
    """Those with no value are left out."""
    given = [(name, value) for name, value in pairs if value not in (None, "")]
    return el("dl", *(part for name, value in given for part in (el("dt", name), el("dd", value))))


def table(spec: str, headers: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    head = el("tr", *(el("th", header) for header in headers))
    body = [el("tr", *(el("td", cell) for cell in row)) for row in rows]
    return el(spec, el("thead", head), el("tbody", *body))
