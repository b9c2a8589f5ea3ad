"""A comparison shows how the two agents were told otherwise, above its verdict."""

import io
import json
import shutil

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from orchestrator import Environment
from orchestrator._analysis.text_diff import text_diff
from orchestrator._eval.preparation import prepare
from orchestrator._eval.rescore import rescore
from orchestrator._report.compare_markdown import comparison_markdown
from orchestrator._report.compare_view import print_comparison
from orchestrator._report.html.compare_page import write_compare_page
from orchestrator._settings.checking import settings_of
from orchestrator._store.reader import RunFolder
from tests.support.browser import Tab, chromium
from tests.support.cli import orchestrate, read, write_lines
from tests.support.made_runs import compare
from tests.support.packs import WORLD, deposit_task, write_pack

ROLE = "You are a teller.\nBe brief.\nNever lend."


def recorded(folder, prompt=None, tools=None, tasks=None, files=None, **fields):
    """A run in which 5 is paid in every task, with the manifest that these flags give."""
    tasks = tasks or [deposit_task("one"), deposit_task("two")]
    files = {"role.md": ROLE, **(files or {})}
    pack = write_pack(folder / "pack", tasks, instructions="role.md", files=files, **fields)
    with Environment(pack, runtime="process", out=folder / "run") as env:
        for task in env.tasks:
            env.reset(task)
            env.step("deposit", {"account": "a", "amount": 5})
    flags = {}
    if prompt:
        flags["system_prompt"] = folder / "prompt.md"
        flags["system_prompt"].write_text(prompt)
    if tools:
        flags["tool_descriptions"] = write_lines(folder / "tools.json", [tools])
    told = prepare(settings_of(pack, **flags)).manifest.model_dump(include={"prompts"})
    write_lines(folder / "run/manifest.json", [read(folder / "run", "manifest") | told])
    return RunFolder(folder / "run")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("plain"))


def diffs(first, second):
    found = compare(first, second)
    assert found.paired_tasks == 2
    return {change.of: change.diff for change in found.prompt_changes}


def world(old, new):
    return {"files": {"world.py": WORLD.replace(old, new)}}


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        ({"files": {"notes.md": "New."}}, {}),
        ({"prompt": "{instructions}"}, {}),
        ({"prompt": "{instructions}\nSmile."}, {"system prompt": ["  Never lend.", "+ Smile."]}),
        (
            {"files": {"role.md": ROLE.replace("brief", "kind")}},
            {
                "system prompt": [
                    "  You are a teller.",
                    "- Be brief.",
                    "+ Be kind.",
                    "  Never lend.",
                ]
            },
        ),
        ({"prompt": ROLE, "files": {"role.md": "Never shown."}}, {}),
        ({"tools": {"finish": "Stop."}}, {"tool finish": ["- End the job.", "+ Stop."]}),
        (world("End the job.", "Stop."), {"tool finish": ["- End the job.", "+ Stop."]}),
        (
            world("In euros.", "In cents."),
            {
                "tool deposit": [
                    "  account: The account's id.",
                    "- amount: In euros. Must be a number above 0.",
                    "+ amount: In cents. Must be a number above 0.",
                ]
            },
        ),
    ],
)
def test_the_runs_pair_and_the_difference_is_what_was_shown(plain, tmp_path, edit, shown):
    assert diffs(plain, recorded(tmp_path, **edit)) == shown


def test_an_edit_to_one_policy_names_its_tasks(tmp_path):
    tasks = [deposit_task("one", policy_version="a"), deposit_task("two", policy_version="b")]
    policies = {"a": "a.md", "b": "b.md"}
    runs = [
        recorded(tmp_path / b, tasks=tasks, files={"a.md": "A.", "b.md": b}, policies=policies)
        for b in ("Old", "New")
    ]
    [change] = compare(*runs).prompt_changes
    assert (change.only_for, change.diff[-2:]) == (["two"], ["- Old", "+ New"])


def test_without_its_pack_a_run_still_shows_its_flags(plain, tmp_path):
    run = recorded(tmp_path, "{instructions}\nSmile.", {"finish": "Stop."})
    shutil.rmtree(run.path / "pack")
    assert diffs(plain, run) == {
        "system prompt": ["  {instructions}", "+ Smile."],
        "tool finish": ["- (the pack's own)", "+ Stop."],
    }


def test_a_rescored_run_is_not_said_to_have_seen_its_new_packs_docstrings(plain, tmp_path):
    seen, unseen = (recorded(tmp_path / w, **world("End the job.", w)) for w in ("Stop", "Halt"))
    rescore(plain, tmp_path / "again", str(unseen.path / "pack"))
    assert diffs(RunFolder(tmp_path / "again"), seen) == {}


def test_a_rule_that_came_with_the_new_prompt_is_not_held_against_the_old_run(plain, tmp_path):
    stricter = deposit_task("one", criteria={"reward_basis": ["balance_right"], "balance": 99})
    run = recorded(tmp_path, "Fill it up to 99.", tasks=[stricter, deposit_task("two")])
    assert compare(plain, run).unpaired.changed == ["one"]


def test_a_packs_secret_is_masked_in_the_difference(tmp_path):
    records = {"accounts": {"a": {"balance": 10, "iban": "DE44500105175407324931"}}}
    same = {"tasks": [deposit_task(records=records)], "sensitive": ["iban"]}
    first = recorded(tmp_path / "a", **same)
    second = recorded(tmp_path / "b", files={"role.md": "Pay DE44500105175407324931."}, **same)
    assert compare(first, second).prompt_changes[0].diff[-1].startswith("+ Pay [masked:")


def test_it_stands_above_the_verdict_and_stays_text(plain, tmp_path):
    hostile = "```\n# Passed <img src=x> \x1b[2J [bold]"
    found = compare(plain, recorded(tmp_path, "{instructions}\n" + hostile))
    print_comparison(Console(file=(screen := io.StringIO())), found)
    above, _ = screen.getvalue().split("No significant difference.")
    assert r"+ # Passed <img src=x> \x1b[2J [bold]" in above
    above, _ = MarkdownIt().render(comparison_markdown(found)).split("<strong>No significant")
    assert "+ ```\n+ # Passed &lt;img src=x&gt; \\x1b[2J [bold]\n</code></pre>" in above


def test_the_page_shows_it_above_the_verdict(plain, tmp_path):
    run = recorded(tmp_path, tools={"finish": "</script><b>Stop."})
    write_compare_page(plain, run, compare(plain, run), tmp_path / "page.html")
    with chromium() as browser:
        tab = Tab(browser)
        tab.open(tmp_path / "page.html")
        told = tab.card("What the agent was told")
        assert told.locator(".added").inner_text() == "+ </script><b>Stop."
        assert told.bounding_box()["y"] < tab.card("Verdict").bounding_box()["y"]
    assert not tab.trouble


def test_the_command_writes_it_as_json_and_markdown(plain, tmp_path):
    run, page = recorded(tmp_path, tools={"finish": "Stop."}), tmp_path / "summary.md"
    done = orchestrate("compare", plain.path, run.path, "--json", "--markdown", page)
    assert json.loads(done.stdout)["prompt_changes"] == [
        {"of": "tool finish", "only_for": [], "diff": ["- End the job.", "+ Stop."]}
    ]
    assert "@@ tool finish @@\n- End the job.\n+ Stop.\n" in page.read_text()


def test_a_word_in_a_long_paragraph_is_shown_in_its_sentence():
    old = " ".join(f"Rule {n} holds." for n in range(500))
    assert text_diff(old, old.replace("250 holds", "250 is void")) == [
        "  Rule 249 holds. ",
        "- Rule 250 holds. ",
        "+ Rule 250 is void. ",
        "  Rule 251 holds. ",
    ]


@pytest.mark.parametrize("count", [100, 50_000])
def test_a_long_removal_leaves_room_for_what_took_its_place(count):
    old = "\n".join(map(str, range(count)))
    assert text_diff(old, "New.")[11:] == ["- 11", f"… and {count - 12:,} more removed", "+ New."]


def test_many_edits_are_cut_short_with_a_note():
    old = [str(n) for n in range(1000)]
    new = [line + "!" if line.endswith("5") else line for line in old]
    diff = text_diff("\n".join(old), "\n".join(new))
    assert diff[:6] == ["  4", "- 5", "+ 5!", "  6", "…", "  14"]
    assert diff[50:] == ["… and at least 180 more changed lines"]
