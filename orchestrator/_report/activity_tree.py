"""What really ran under each step, as the rows of a process tree."""

import collections
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrate_scorers.activity import Activity
from orchestrator._episode.activity.unasked import is_name_lookup, is_relay_traffic, unasked

from .text import counted

_DEEPEST = 8


@dataclass(eq=False)
class Node:
    """A program or a connection, and what it went on to do."""

    event: Activity
    unasked: bool
    times: int = 1
    depth: int = 0
    children: list["Node"] = field(default_factory=list)

    def text(self, most: int) -> str:
        """A long one keeps both ends, since a wrapper's script ends with the command itself."""
        whole = self._whole_text()
        if len(whole) <= most + 30:  # What would replace so little is no shorter.
            return whole
        start, end = most // 3, most - most // 3
        return f"{whole[:start]} …({len(whole) - most:,} characters)… {whole[-end:]}"

    def _whole_text(self) -> str:
        event = self.event
        if event.kind == "exec":
            return _command_line(event)
        place = event.address or "(an address that could not be read)"
        if event.port is not None:
            place = f"[{place}]:{event.port}" if ":" in place else f"{place}:{event.port}"
        return " ".join(filter(None, [event.protocol, place, event.host and f"({event.host})"]))


@dataclass
class Tree:
    """One step's activity, with parents before their children, and what was asked for first."""

    nodes: list[Node]
    relay_connections: int
    name_lookups: int

    @property
    def unasked(self) -> int:
        return sum(node.times for node in self.nodes if node.unasked)

    @property
    def totals(self) -> str:
        kinds = collections.Counter[str]()
        for node in self.nodes:
            kinds[node.event.kind] += node.times
        counts = {
            "program": kinds["exec"],
            "connection": kinds["connect"],
            "name lookup": self.name_lookups,
            "relay connection": self.relay_connections,
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    def excerpt(self, most: int) -> list[Node]:
        """In order. Where not all fit, connections are kept first, then the top of the tree.

        A program's own probes must not crowd out the call's processes, nor the other way round.
        """

        ranks: dict[Node, tuple[bool, bool, int]] = {}
        seen = collections.Counter[bool]()
        for node in sorted(self.nodes, key=lambda node: node.depth):
            seen[node.unasked] += 1
            ranks[node] = not node.event.sent, node.event.kind == "exec", seen[node.unasked]
        kept = set(sorted(ranks, key=ranks.__getitem__)[:most])
        return [node for node in self.nodes if node in kept]


def trees(activity: Sequence[Activity], steps: Collection[int]) -> dict[int | None, Tree]:
    """By step. What belongs to none of `steps` is under None."""
    marked = unasked(activity)
    by_step = collections.defaultdict[int | None, list[Node]](list)
    for at, event in enumerate(activity):
        if event.kind != "capped":
            by_step[event.step if event.step in steps else None].append(Node(event, at in marked))
    return {step: _tree(nodes) for step, nodes in by_step.items()}


def cap_notice(activity: Sequence[Activity]) -> str | None:
    caps = [event for event in activity if event.kind == "capped"]
    if not caps:
        return None
    dropped = sum((collections.Counter(cap.dropped) for cap in caps), collections.Counter[str]())
    nouns = {"exec": "program", "connect": "connection"}
    lost = [counted(count, nouns.get(kind, kind)) for kind, count in dropped.items()]
    where = "" if caps[0].step is None else f" at step {caps[0].step}"
    return (
        f"The record of what ran was capped{where}. Not recorded: {', '.join(lost) or 'the rest'}."
    )


def _tree(nodes: list[Node]) -> Tree:
    roots: list[Node] = []
    latest: dict[int, Node] = {}
    relay_connections = name_lookups = 0
    for node in nodes:
        event = node.event
        if is_relay_traffic(event):
            relay_connections += 1
        elif is_name_lookup(event):
            name_lookups += 1
        else:
            parent = next((latest[p] for p in (event.pid, *event.parents) if p in latest), None)
            # A command's own processes are not shown as the work of the program that ran it.
            if parent and parent.event.asked == event.asked:
                parent.children.append(node)
            else:
                roots.append(node)
            if event.kind == "exec":
                latest[event.pid] = node
    roots.sort(key=lambda node: not node.event.asked)
    return Tree(list(_flattened(roots)), relay_connections, name_lookups)


def _flattened(roots: list[Node]) -> Iterator[Node]:
    # With no recursion, since the agent chooses the depth.
    pending = _merged(roots)[::-1]
    while pending:
        yield (node := pending.pop())
        for child in reversed(_merged(node.children)):
            child.depth = min(node.depth + 1, _DEEPEST)
            pending.append(child)


def _merged(siblings: list[Node]) -> list[Node]:
    """Those that are alike and did nothing further become one, with a count."""
    merged: dict[object, Node] = {}
    for node in siblings:
        event = node.event
        alike = event.argv, event.path, event.address, event.port, event.protocol, event.host
        key = node if node.children else (*alike, event.sent, event.cut, node.unasked)
        if merged.setdefault(key, node) is not node:
            merged[key].times += 1
    return list(merged.values())


def _quoted(word: str) -> str:
    """To be read, and not pasted. A shell's way with a quote inside quotes buries a script."""
    if "'" not in word:
        return shlex.quote(word)
    return '"{}"'.format(word.replace('"', '\\"'))


def _command_line(event: Activity) -> str:
    line = " ".join(map(_quoted, event.argv)) or "(arguments that could not be read)"
    # A process chooses its own first argument, so that alone could name another program.
    named = event.argv[0] if event.argv else ""
    if event.path and event.path.rpartition("/")[2] != named.rpartition("/")[2]:
        return f"[{event.path}] {line}"
    return line
