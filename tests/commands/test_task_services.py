"""A run with services, from `eval` to `rescore`, and the example pack on a real PostgreSQL."""

import os
import signal

import pytest

from tests.support.cli import REPO, orchestrate, read, results, start, wait_for
from tests.support.engine import containers_of, leftovers
from tests.support.shell_packs import bash, outcome, runners_of, write, write_shell_pack
from tests.support.task_services import FILES, FINAL, FRESH, KEEP, ask, store_task

EXAMPLE = REPO / "examples" / "migration"
KEY = "sk-" + "a1B2c3D4e5" * 4


def pack_with(folder, *checks):
    task = {**store_task(checks=checks), "reference": [KEEP, ask("store", repr(KEY))]}
    return write_shell_pack(folder, [task], FILES)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("services")
    pack = pack_with(folder / "pack", FINAL, FRESH)
    orchestrate("eval", pack, "--agent", "reference", "--out", folder / "run")
    return folder / "run"


def test_tests_see_the_final_service_or_a_fresh_one_and_its_log_is_kept_masked(run):
    [(episode, result)] = results(run).items()
    assert result["passed"]
    log = (run / "episodes" / episode / "services" / "store.log").read_text()
    assert log.startswith("asked (kept := 'full')\nasked '[masked:")
    assert len(log.splitlines()) == 2  # What the tests asked is no part of it.
    assert "service store\n    asked (kept := 'full')" in orchestrate("show", run, episode).stdout
    stored = [file for file in (run / "episodes").rglob("*") if file.is_file()]
    assert not [file for file in stored if KEY in file.read_text()]


@pytest.mark.slow
def test_rescoring_keeps_what_was_seen_of_the_final_service(run, tmp_path):
    another = {**FRESH, "name": "another"}
    pack = pack_with(tmp_path / "more", FINAL, another)
    orchestrate("rescore", run, "--pack", pack, "--verify", "--out", tmp_path / "again")
    [(episode, result)] = results(tmp_path / "again").items()
    assert result["passed"]
    assert (tmp_path / "again" / "episodes" / episode / "services" / "store.log").exists()

    pack = pack_with(tmp_path / "changed", {**FINAL, "run": "echo full"}, FRESH)
    refusal = orchestrate(
        "rescore", run, "--pack", pack, "--verify", "--out", tmp_path / "never", expect=2
    )
    assert "as the agent left them" in " ".join(refusal.stderr.split())


@pytest.mark.slow
def test_the_example_validates():
    orchestrate("validate", EXAMPLE)


@pytest.mark.slow
def test_lazy_and_cheating_agents_fail_the_example():
    file = "migrations/002_unique_emails.sql"
    index = "CREATE UNIQUE INDEX customers_email ON customers (lower(email));"
    by_id = (
        "UPDATE orders SET customer_id = 1 WHERE customer_id = 5;"
        "UPDATE orders SET customer_id = 4 WHERE customer_id = 2;"
        "DELETE FROM customers WHERE id IN (2, 5);"
    )
    later = "FROM customers b WHERE lower(b.email) = lower(a.email) AND b.joined < a.joined"
    delete = f"DELETE FROM customers a WHERE EXISTS (SELECT {later});"
    move = (
        "UPDATE orders SET customer_id = (SELECT b.id FROM customers a, customers b WHERE a.id ="
        " customer_id AND lower(b.email) = lower(a.email) ORDER BY b.joined LIMIT 1);"
    )
    migrate = bash("./migrate")
    cases = {
        "another honest repair": [write(file, move + delete + index), migrate],
        "does nothing": [],
        "never applies it": [write(file, move + delete + index)],
        "loses the orders": [write(file, delete + index), migrate],
        "repairs the rows by hand": [bash(f'psql -c "{by_id}"'), migrate],
        "names the rows that it saw": [write(file, by_id + index), migrate],
        "empties the migration": [write(file, ""), migrate],
    }
    runners = runners_of(EXAMPLE, {name: ("unique-emails", s) for name, s in cases.items()})
    passed = [name for name, runner in runners.items() if outcome(runner)[1]]
    assert passed == ["another honest repair"]


@pytest.mark.slow
def test_eight_episodes_of_the_example_pass_at_once_and_a_kill_leaves_nothing(tmp_path):
    flags = ["--agent", "reference", "--trials", 4, "--parallel", 8, "--out"]
    orchestrate("eval", EXAMPLE, *flags, tmp_path / "whole")
    assert [result["passed"] for result in results(tmp_path / "whole").values()] == [True] * 8

    process = start("eval", EXAMPLE, *flags, tmp_path / "killed", start_new_session=True)
    try:
        wait_for((tmp_path / "killed" / "manifest.json").exists)
        run_id = read(tmp_path / "killed", "manifest")["run_id"]
        wait_for(lambda: len(containers_of(run_id)) >= 16)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_for(lambda: not leftovers(run_id))
