"""How an import lists the tasks in which it found something."""


def finding_lines(findings: dict[str, list[str]]) -> list[str]:
    return [f"{finding}, in {len(ids)}: {_some(ids)}" for finding, ids in findings.items() if ids]


def _some(ids: list[str]) -> str:
    count = 12 if max(map(len, ids)) <= 40 else 2
    more = ", …" if len(ids) > count else ""
    return ", ".join(ids[:count]) + more
