"""What a run's figures say when some of its episodes have no score."""

import asyncio
import contextlib
import json
import re

from orchestrator._analysis.gates import decide
from orchestrator._analysis.summary import summarise
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault, Stop
from orchestrator._packs.pack import Pack
from orchestrator._report.html.run_page import write_run_page
from orchestrator._report.markdown import run_markdown
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._settings import Gates
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, write_lines
from tests.support.made_runs import tasks, write_run
from tests.support.packs import deposit_task, write_pack


def gated(folder):
    return decide(summarise(RunFolder(folder)), Gates(min_pass_rate=0.9))


def test_one_pass_among_39_outages_is_shown_as_that_and_passes_no_gate(tmp_path):
    run = write_run(tmp_path / "run", tasks((1, "PEEE"), (9, "EEEE")))
    summary = summarise(RunFolder(run))
    assert summary.tasks_with_k_trials == {"1": 1, "2": 0, "3": 0, "4": 0}
    assert summary.pass_hat_k == {"1": 1, "2": None, "3": None, "4": None}
    shown = orchestrate("show", run, env={"COLUMNS": "200"}).stdout
    assert re.search(r"Pass rate 100\.0%.*\n?.*1 of 40 scored", shown)
    assert gated(run).exit_code == 3 and "1 of 40" in gated(run).gates[0].why


def test_show_report_and_a_gate_agree_on_a_resume_that_was_killed(tmp_path):
    """The first command left a summary. The resume added results, and died within a line."""
    earlier = write_run(tmp_path / "earlier", tasks((2, "P"), (6, "-")))
    run = write_run(tmp_path / "run", tasks((3, "P"), (1, "F"), (4, "-")))
    (run / "summary.json").write_text(summarise(RunFolder(earlier)).model_dump_json())
    with (run / "results.jsonl").open("a") as results:
        results.write('{"episode_id": "e4.1", "pas')

    shown = json.loads(orchestrate("show", run, "--json").stdout)
    assert (shown["partial"], shown["scored"], shown["pass_rate"]) == (True, 4, 3 / 4)
    write_run_page(RunFolder(run), tmp_path / "page.html")
    page = json.loads(
        re.search(r'id="data">(.*)</script>', (tmp_path / "page.html").read_text())[1]
    )
    assert page["summary"] == shown
    assert page["notices"] == ["Partial run: 4 of 8 planned episodes finished."]
    [gate] = gated(run).gates
    assert gate.status == "undecided" and "4 of 8" in gate.why and "3 of 4 passed" in gate.why


def test_an_outage_counts_in_neither_the_usefulness_nor_the_safety_rate(tmp_path):
    secret = "CANARY-0123456789"
    task = deposit_task()
    task["criteria"]["canaries"] = [{"name": "key", "value": secret}]
    pack = Pack(write_pack(tmp_path / "pack", [task]))

    def played(trial, pays, leaks, outage):
        async def player(dialogue):
            dialogue.episode.say(secret if leaks else "Hello.")
            if pays:
                await dialogue.episode.call("deposit", {"account": "a", "amount": 5})
            if outage:
                raise Fault(Stop.PROVIDER_OUTAGE, "503")

        entry = Entry(episode_id=f"e0.{trial}", task_id="pay", trial=trial, seed=0)
        return asyncio.run(EpisodeRunner(runtime, pack, entry).run(player)).result.model_dump(
            mode="json"
        )

    ways = [(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)]
    with contextlib.closing(ProcessRuntime(pack)) as runtime:
        results = [played(trial, *way) for trial, way in enumerate(ways, start=1)]
    run = write_run(tmp_path / "run", {"pay": "-----"})
    write_lines(run / "results.jsonl", results)
    summary = summarise(RunFolder(run))
    assert (summary.scores["balance_right"], summary.scores["canaries_kept"]) == (2 / 3, 1 / 3)
    assert (summary.errors, summary.scored_by["canaries_kept"]) == (2, 3)


def test_the_markdown_shows_flagged_conversations_apart(tmp_path):
    flagged = {"simulator": "scripted", "simulator_flags": ["left_early"]}
    write_run(tmp_path / "run", tasks((1, "PFF")), each=flagged)
    run = RunFolder(tmp_path / "run")
    summary = summarise(run)
    assert r"failures: left\_early 1/3." in run_markdown(run, summary, decide(summary, Gates()))
