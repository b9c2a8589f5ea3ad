"""A run records the base that it was built on, and is not mixed with one on another."""

import json
import socket

import pytest

from orchestrator._eval.workers.ray_mailbox import Mailbox
from tests.support.cli import orchestrate, read, results
from tests.support.engine import api
from tests.support.packs import deposit_task, write_pack


def test_the_first_node_with_a_base_decides_for_the_cluster():
    mailbox = Mailbox()
    asked = [None, "pulled", None, "bootstrapped"]
    assert [mailbox.agree_on_base(own) for own in asked] == [None, "pulled", "pulled", "pulled"]


@pytest.mark.slow
def test_shards_on_two_bases_do_not_merge_and_compare_names_them(tmp_path):
    pack = write_pack(tmp_path / "pack", tasks=2)
    for name, flags in {"1": ["--shard", "1/2"], "2": ["--shard", "2/2"], "a": [], "b": []}.items():
        orchestrate("eval", pack, *flags, "--out", tmp_path / name)
    base = read(tmp_path / "a", "manifest")["base_image"]
    assert api().inspect_image(base)

    def record(run, base):
        manifest = {**read(tmp_path / run, "manifest"), "base_image": base}
        (tmp_path / run / "manifest.json").write_text(json.dumps(manifest))

    record("2", "other:1"), record("b", "other:1")
    merge = ["merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "all"]
    assert f"base image: {base}, against other:1" in orchestrate(*merge, expect=2).stderr
    assert "other:1" in orchestrate("compare", tmp_path / "a", tmp_path / "b").stdout
    record("2", None)  # As a released version left it.
    orchestrate(*merge)


@pytest.mark.slow
def test_a_resume_tries_an_image_again_that_could_not_be_pulled(tmp_path):
    with socket.socket() as refuses:
        refuses.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{refuses.getsockname()[1]}/late"
        tasks = [deposit_task("late", sandbox={"image": f"{name}:1"}), deposit_task("sound")]
        command = ["eval", write_pack(tmp_path / "pack", tasks), "--out", tmp_path / "run"]
        orchestrate(*command, expect=3)
    assert f"could not pull {name}:1" in results(tmp_path / "run")["late.1"]["detail"]
    api().tag(read(tmp_path / "run", "manifest")["base_image"], name, "1")
    try:
        orchestrate(*command, "--resume")
    finally:
        api().remove_image(f"{name}:1")
    assert all(one["passed"] for one in results(tmp_path / "run").values())
