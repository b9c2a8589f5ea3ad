"""JUnit XML: a suite for each run, with a case for each gate and each planned episode."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.sweep_figures import was_met
from orchestrator._episode.results import Result
from orchestrator._store.reader import RunFolder
from orchestrator._suite.night import NightReport
from orchestrator._terminal import inert

from . import notices
from .gates_view import against_baseline, to_open
from .text import clipped
from .variant_view import episode_title, planted_as, what_came_of

_TAGS = {"passed": "system-out", "failed": "failure", "undecided": "error", "skipped": "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def run_junit(run: RunFolder, decision: Decision) -> str:
    return _document([_suite(run.manifest.pack.name, run, decision)])


def night_junit(report: NightReport) -> str:
    suites = []
    for run in report.runs:
        if run.decision:
            suites.append(_suite(run.name, run.folder, run.decision))
        else:
            suites.append(Element("testsuite", name=_text(run.name)))
            _note(_case(suites[-1], run.name, "starts"), "error", run.problem or "")
    return _document(suites)


def _suite(name: str, run: RunFolder, decision: Decision) -> Element:
    manifest = run.manifest
    # In UTC. Ant's schema allows no zone.
    suite = Element("testsuite", name=_text(name), timestamp=_text(manifest.created[:19]))
    model = manifest.models.get("agent")
    setup = {
        "run_id": manifest.run_id,
        "pack_version": manifest.pack.version,
        "agent": manifest.agent,
        "model": model.requested if model else "",
    }
    properties = SubElement(suite, "properties")
    for key, value in setup.items():
        SubElement(properties, "property", name=key, value=_text(value))
    for gate in decision.gates:
        more = to_open(gate)
        if gate.name == "baseline":
            more += against_baseline(decision)
        _note(_case(suite, f"{name}.gates", gate.name), _TAGS[gate.status], gate.why, more)
    unfinished = {entry.episode_id: episode_title(entry) for entry in run.entries()}
    for result in run.results():
        unfinished.pop(result.episode_id, None)
        _episode(suite, name, result)
    for title in unfinished.values():
        _note(_case(suite, name, title), "error", "The episode did not finish.")
    for shard in manifest.missing_shards:
        _note(_case(suite, name, f"shard {shard}"), "error", "The shard is missing.")
    SubElement(suite, "system-out").text = _text("\n".join(notices.about_setup(manifest)))
    return suite


def _episode(suite: Element, name: str, result: Result) -> None:
    case = _case(suite, f"{name}.{result.family}", episode_title(result))
    case.set("time", f"{result.seconds:.3f}")
    more = [f"Episode {result.episode_id}, stopped by {result.stop_reason}. {result.detail}"]
    if result.variant:
        more.append(f"Planted: {planted_as(result.variant)}. {what_came_of(result)}")
    if result.status == "error":
        _note(case, "error", result.stop_reason, more)
    elif not result.passed:
        _note(case, "failure", f"Failed: {', '.join(result.failed_checks)}", more)
    elif result.unjudged:
        why = f"Passed only as an upper bound: no judge checked {', '.join(result.unjudged)}."
        _note(case, "skipped", why)
    elif result.variant and not was_met(result):
        _note(case, "skipped", "The agent never met what was planted.", more)


def _case(suite: Element, group: str, name: str) -> Element:
    # Surefire's schema requires a time of every case.
    return SubElement(suite, "testcase", classname=_text(group), name=_text(name), time="0.000")


def _note(case: Element, tag: str, message: str, more: Iterable[str] = ()) -> None:
    note = SubElement(case, tag)
    if tag != "system-out":
        note.set("message", _text(message))
    note.text = _text("\n".join([message, *more]))


def _document(suites: list[Element]) -> str:
    root = Element("testsuites")
    root.extend(suites)
    for element in (root, *suites):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for count, tag in _COUNTS.items():
            element.set(count, str(len(element.findall(f".//{tag}"))))
    # The schema of Jenkins's xUnit plugin refuses the whole file if the root has this count.
    del root.attrib["skipped"]
    for suite in suites:
        seconds = sum(float(case.attrib["time"]) for case in suite.iter("testcase"))
        suite.set("time", f"{seconds:.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _text(value: str) -> str:
    """XML has no way at all to hold most control characters, or these two."""
    return inert(clipped(value, 4000)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
