"""What the live view makes of a run's events."""

import contextlib

import pytest

from orchestrator._episode.events import Finished, Replied, RequestFailed, Retrying, Started
from orchestrator._episode.results import Usage
from orchestrator._report.live_figures import LiveFigures
from orchestrator._report.progress import ProgressDisplay
from orchestrator._store.reader import RunFolder
from tests.support.cli import write_lines
from tests.support.made_runs import write_run


@pytest.fixture
def empty(tmp_path):
    return RunFolder(write_run(tmp_path / "empty", {"a": "-"}))


@pytest.fixture
def finished(tmp_path):
    marks = "PFEU"
    results = RunFolder(write_run(tmp_path / "samples", {"a": marks})).results()
    by_mark = dict(zip(marks, results, strict=True))

    def event(name, mark, **fields):
        result = by_mark[mark].model_copy(update={"episode_id": name, **fields})
        return Finished(result=result, stored_evidence=None)

    return event


@pytest.fixture
def logged(capsys):
    def log(run, to_play, *events):
        with contextlib.closing(ProgressDisplay()) as display:
            display.begin(run, to_play)
            for event in events:
                display.event(event)
        return capsys.readouterr().err

    return log


def used(cost, role="agent"):
    return {role: Usage(total_tokens=100, cost_usd=cost)}


def test_a_resumed_run_counts_what_it_has_and_an_error_is_no_failure(tmp_path, finished, logged):
    run = RunFolder(write_run(tmp_path / "run", {"a": "PPF--"}))
    write_lines(run.path / "spending.jsonl", [{"episode_id": "e", "tokens": 9, "cost_usd": 1.5}])
    events = finished("x", "E", usage=used(0.25)), finished("y", "P", usage=used(0.25))
    log = logged(run, 2, *events)
    assert log.splitlines()[-1].startswith("5/5 done: 3 passed, 1 failed, 1 error")
    assert log.splitlines()[-1].endswith("pass rate 75.0% so far, cost $2.0000")
    assert log.count("  error x: provider_outage: 503\n") == 1
    assert log.count("  failed e0.3: balance_right\n") == 1


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({}, "unknown"),
        (used(None), "unknown (100 tokens)"),
        (used(None) | used(0.5, "judge"), "at least $0.5000"),
        (used(0), "$0.0000"),
    ],
)
def test_an_unknown_cost_is_not_nothing(empty, finished, logged, usage, cost):
    assert logged(empty, 1, finished("x", "P", usage=usage)).endswith(f", cost {cost}\n")


def test_an_agent_that_reports_no_usage_leaves_the_cost_open(tmp_path, finished, logged):
    run = RunFolder(write_run(tmp_path / "run", {"a": "-"}, agent="desk.py@play", models={}))
    event = finished("x", "P", tokens=0, usage=used(0.5, "user"))
    assert "cost at least $0.5000" in logged(run, 1, event)


def test_a_rate_that_is_no_models_or_only_a_bound_says_so(tmp_path, empty, finished, logged):
    run = RunFolder(write_run(tmp_path / "run", {"a": "-"}, agent="reference", models={}))
    assert "100.0% so far (the reference's, not a model's)" in logged(run, 1, finished("x", "P"))
    assert "100.0% so far (an upper bound)" in logged(empty, 1, finished("x", "U"))


def test_a_cause_stays_one_line_of_text(empty, finished, logged):
    event = finished("x", "F", stop_reason="agent_crash", detail="\x1b[2J\n1/1 done: 1 passed")
    last = logged(empty, 1, event).splitlines()[-1]
    assert last == "  failed x: agent_crash: \\x1b[2J 1/1 done: 1 passed"


def test_each_fault_and_each_cent_is_counted_once(empty, finished):
    figures = LiveFigures(empty, 2)
    for event in (
        Started(episode_id="x"),
        Started(episode_id="y"),
        Replied(episode_id="x", usage=used(0.25)),
        RequestFailed(episode_id="x", detail="HTTP 503: Down."),
        RequestFailed(episode_id="x", detail="HTTP 429: Slow down."),
        Retrying(episode_id="x", stop_reason="provider_outage", detail="429", usage=used(0.25)),
        Retrying(episode_id="y", stop_reason="provider_outage", detail="It answered 429."),
    ):
        figures.add(event, 0)
    assert (figures.request_retries, figures.episode_retries, figures.rate_limits) == (2, 2, 2)
    assert (figures.waiting, figures.spent.cost_usd) == (2, 0.25)
    figures.add(Replied(episode_id="y", usage={}), 1)
    figures.add(finished("x", "P", usage=used(1)), 1)
    assert (figures.waiting, figures.spent.cost_usd) == (0, 1)


def test_the_time_left_goes_by_this_commands_pace_alone(tmp_path, finished):
    figures = LiveFigures(RunFolder(write_run(tmp_path / "run", {"a": "P" * 50})), 6)
    for name in "ab":
        figures.add(Started(episode_id=name), 100)
    assert figures.seconds_left(130) is None
    for old, new in ("ac", "bd"):
        figures.add(finished(old, "P"), 160)
        figures.add(Started(episode_id=new), 160)
    # Two at a time, a minute each, and four to go.
    assert (figures.seconds_left(160), figures.seconds_left(190)) == (120, 90)
    for name in "cd":
        figures.add(RequestFailed(episode_id=name, detail="HTTP 429"), 190)
    assert figures.seconds_left(190) is None
