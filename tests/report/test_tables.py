"""Tables fit the screen, and break no word."""

import collections
import io

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from orchestrator._report.text import console, table, text
from tests.support.cli import orchestrate
from tests.support.made_runs import write_run


def printed(headers, rows, right=(), width=80):
    out = console()
    out.file, out.width = io.StringIO(), width
    out.print(table(headers, rows, right))
    return out.file.getvalue().splitlines()


def test_short_rows_stand_in_columns_and_prose_wraps_at_spaces():
    rows = [("paid", 1, "It paid the wrong account twice over."), (text("ok", "red"), 10, "")]
    assert printed(["Score", "N", "Why"], rows, right=[1], width=40) == [
        "Score    N   Why",
        "─" * 40,
        "paid     1   It paid the wrong account",
        "             twice over.",
        "ok      10",
    ]


def test_a_long_name_gets_a_line_to_itself_and_the_figures_stay_in_line():
    rows = [("x" * 78, "0.500"), ("short", "1.000")]
    assert printed(["Score", "Mean"], rows, right=[1])[2:] == [
        "x" * 78,
        "        0.500",
        "short   1.000",
    ]


def test_columns_that_cannot_stand_side_by_side_become_paragraphs():
    rows = [("Run", "a" * 50, "b" * 50), ("Scored", "1 of 2", "2 of 2")]
    assert printed(["", "First", "Second"], rows) == [
        "Run",
        "  First: " + "a" * 50,
        "  Second: " + "b" * 50,
        "Scored",
        "  First: 1 of 2   Second: 2 of 2",
    ]


WORDS = st.builds(str.__mul__, st.sampled_from(["a", "b-", "語", "[c]"]), st.integers(1, 45))
CELLS = st.builds(str.join, st.sampled_from([" ", "  ", "\n", "\t"]), st.lists(WORDS, max_size=4))


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=3), st.sampled_from([30, 80]))
def test_every_word_comes_out_whole_and_only_a_lone_word_can_overflow(rows, width):
    lines = printed(["Task id", "", "Why so"], rows, right=[1], width=width)
    given_words = collections.Counter(w for row in rows for cell in row for w in cell.split())
    assert collections.Counter(" ".join(lines).split()) >= given_words
    for line in lines:
        assert cell_len(line) <= width or cell_len(line.strip()) > width
        assert cell_len(line) <= width or len(line.split()) == 1


def test_a_commands_table_fits_80_columns_in_a_pipe(tmp_path):
    model = "openrouter/meta-llama/llama-3.1-405b-instruct:extended"
    models = {"agent": {"requested": model, "settings": {}}}
    write_run(tmp_path / "runs/20260101-020000-support-desk-abcdef", {"a": "P"}, models=models)
    shown = orchestrate("list", cwd=tmp_path, env={"COLUMNS": ""}).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert {model, "runs/20260101-020000-support-desk-abcdef"} <= set(shown.split())
