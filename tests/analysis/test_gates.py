import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from orchestrator._analysis.summary import summarise
from orchestrator._errors import InputError
from orchestrator._eval.baseline import check_before_merge, check_before_run
from orchestrator._eval.gating import decide
from orchestrator._eval.preparation import prepare
from orchestrator._eval.rescoring_work import AtHand
from orchestrator._report.junit import run_junit
from orchestrator._report.markdown import run_markdown
from orchestrator._settings import Gates
from orchestrator._settings.checking import settings_of
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, read, results
from tests.support.made_runs import tasks, write_run
from tests.support.packs import write_pack

HOSTILE = "]]></failure><script>x</script> [a](http://e.test) `b` **c** &lt; \\|\n# d\x00\x1b\uffff"


def decided(folder, **gates):
    run = RunFolder(folder)
    return decide(run, summarise(run), Gates(**gates), AtHand())


@pytest.mark.parametrize(
    ("marks", "accept", "exit_code"),
    [
        ([(9, "P"), (1, "F")], False, 0),
        ([(8, "P"), (2, "F")], False, 1),
        ([(1, "PEEE"), (9, "EEEE")], False, 3),
        ([(9, "F"), (1, "E")], False, 3),
        ([(9, "P"), (1, "-")], False, 3),
        ([(10, "E")], False, 3),
        ([(9, "P"), (1, "U")], False, 0),
        ([(8, "P"), (2, "U")], False, 3),
        ([(8, "P"), (2, "U")], True, 0),
        ([(8, "U"), (2, "F")], False, 1),
    ],
)
def test_a_floor_of_nine_in_ten(tmp_path, marks, accept, exit_code):
    run = write_run(tmp_path / "run", tasks(*marks))
    decision = decided(run, min_pass_rate=0.9, accept_upper_bound=accept)
    assert decision.exit_code == exit_code
    assert decision.gates[0].status == {0: "passed", 1: "failed", 3: "undecided"}[exit_code]
    assert not accept or "upper bound" in decision.gates[0].why


@pytest.mark.parametrize(
    ("before", "after", "statuses", "exit_code"),
    [
        ([(12, "P")], [(2, "F"), (10, "P")], ["passed", "passed"], 0),
        ([(12, "P")], [(8, "F"), (4, "P")], ["failed", "passed"], 1),
        ([(12, "P")], [(1, "V"), (11, "P")], ["passed", "failed"], 1),
        ([(12, "P")], [(12, "v")], ["passed", "passed"], 0),
        ([(11, "P"), (1, "V")], [(1, "V"), (11, "P")], ["passed", "passed"], 0),
        ([(12, "P")], [(11, "V"), (1, "E")], ["undecided", "undecided"], 3),
        ([(12, "U")], [(12, "U")], ["undecided", "passed"], 3),
    ],
)
def test_against_a_baseline(tmp_path, before, after, statuses, exit_code):
    baseline = write_run(tmp_path / "before", tasks(*before))
    decision = decided(write_run(tmp_path / "after", tasks(*after)), baseline=baseline)
    assert ([gate.status for gate in decision.gates], decision.exit_code) == (statuses, exit_code)


@pytest.mark.parametrize(
    ("outcomes", "fields", "message"),
    [
        ({"pay": "PE"}, {}, "1 of 2 episodes scored"),
        ({"pay": "P"}, {"scorers": {}}, "rescore"),
        ({"other": "P"}, {}, "shares no unchanged task"),
        ({"pay": "P"}, {"pack": {"name": "bank", "version": "0", "digest": "x"}}, "shares no"),
    ],
)
def test_a_useless_baseline_is_refused_before_the_run(tmp_path, outcomes, fields, message):
    prepared = prepare(settings_of(write_pack(tmp_path / "pack"), agent="noop"))
    same = prepared.manifest.model_dump(include={"pack", "scorers"})
    digests = {} if "pack" in fields else {"pay": prepared.identity.task_digest("pay", 0)}
    baseline = write_run(tmp_path / "baseline", outcomes, digests, **{**same, **fields})
    with pytest.raises(InputError, match=message):
        check_before_run(Gates(baseline=baseline), prepared)


def test_a_shard_that_lost_its_model_is_refused_at_the_merge(tmp_path):
    shard = write_run(tmp_path / "shard", {"a": "P"}, agent="reference", agent_named=False)
    with pytest.raises(InputError, match="--agent reference"):
        check_before_merge(Gates(min_pass_rate=0.5), [RunFolder(shard)])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-pass-rate", 0], "--agent reference"),
        (["--junit", "junit.xml"], "--agent reference"),
        (["--agent", "noop", "--min-pass-rate", "nan"], "from 0 to 1"),
        (["--agent", "noop", "--junit", "."], "cannot be written"),
        (["--agent", "noop", "--min-pass-rate", 1, "--shard", "1/2"], "`merge`"),
    ],
)
def test_bad_gates_stop_the_command_before_anything_runs(tmp_path, flags, message):
    pack = write_pack(tmp_path / "pack")
    done = orchestrate("eval", pack, "--runtime", "process", *flags, expect=2, cwd=tmp_path)
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [pack]


def test_eval_and_merge_fail_an_idle_agent(tmp_path):
    run, junit = tmp_path / "run", tmp_path / "reports" / "junit.xml"
    flags = ["--agent", "noop", "--runtime", "process", "--out", run]
    pack = write_pack(tmp_path / "pack", 6)
    done = orchestrate("eval", pack, *flags, "--min-pass-rate", 0.5, "--junit", junit, expect=1)
    line = "Gate min-pass-rate: failed. 0 of 6 passed, which is below 50%."
    assert line in done.stdout
    assert line in (run / "summary.md").read_text()
    assert ElementTree.parse(junit).getroot().get("failures") == "7"

    manifest = read(run, "manifest")
    (run / "manifest.json").write_text(json.dumps({**manifest, "shard": [1, 1]}))
    good = {f"pay-{n}": "P" for n in range(1, 7)}
    digests = {result["task_id"]: result["task_digest"] for result in results(run).values()}
    write_run(tmp_path / "good", good, digests, pack=manifest["pack"], scorers=manifest["scorers"])
    flags = ["--out", "merged", "--baseline", "good", "--markdown", "page.md", "--json"]
    merged = json.loads(orchestrate("merge", run, *flags, expect=1, cwd=tmp_path).stdout)
    assert [gate["status"] for gate in merged["gates"]] == ["failed", "passed"]
    assert merged["comparison"]["p_value"] == pytest.approx(2 / 2**6)
    assert "Significantly worse than good" in (tmp_path / "page.md").read_text()


def test_junit_tells_failures_from_errors_and_keeps_text_as_text(tmp_path):
    folder = write_run(tmp_path / "run", {HOSTILE: "PFEU-"}, each={"detail": HOSTILE})
    root = ElementTree.fromstring(run_junit(RunFolder(folder), decided(folder, min_pass_rate=1)))
    counts = {"tests": "6", "failures": "1", "errors": "3"}
    assert root.attrib == counts
    assert root.find("testsuite").attrib.items() >= {**counts, "skipped": "1"}.items()
    cases = root.findall("testsuite/testcase")
    kinds = [[child.tag for child in case] for case in cases]
    assert kinds == [["error"], [], ["failure"], ["error"], ["skipped"], ["error"]]
    shown = HOSTILE[:-3] + r"\x00\x1b\uffff"
    assert cases[1].get("name") == f"{shown} [1]"
    assert cases[2][0].text.endswith(shown)


def test_markdown_keeps_text_as_text(tmp_path):
    folder = write_run(tmp_path / "run", {HOSTILE: "PFE"}, each={"detail": HOSTILE}, agent=HOSTILE)
    run = RunFolder(folder)
    blocks = MarkdownIt().parse(run_markdown(run, summarise(run), decided(folder)))
    spans = [span for block in blocks for span in block.children or []]
    assert [span.type for span in spans if span.type != "text"] == ["strong_open", "strong_close"]
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h2"]
    assert sum(HOSTILE.partition("\n")[0] in span.content for span in spans) == 3
