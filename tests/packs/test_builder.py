"""`orchestrator.tasks`. Users' tasks follow from these ids, seeds and personas, so they stay."""

from random import Random

from orchestrator._packs.pack import Pack
from orchestrator.tasks import TaskBuilder
from tests.support.cli import REPO
from tests.support.packs import write_pack
from tests.support.playing import play


class Call(TaskBuilder):
    def set_up(self):
        self.number = self.random.random()


def asks(call):
    """Ask for
    the number."""
    call.fact("number", call.number, "which", disclose="upfront")
    call.say("Which?")
    call.call("dial", tool=call.variant)
    call.require("communicate", 1, 2)
    call.require("communicate", 3)


def quiet(call):
    call.goal = "Wait."


def test_variants_have_their_own_id_seed_and_persona():
    tasks = list(Call.variants([asks, quiet, asks], 3, seed=7))
    assert tasks[1] == {
        "id": "asks-02",
        "family": "asks",
        "goal": "Ask for\nthe number.",
        "user": {
            "persona": "terse",
            "facts": [
                {
                    "name": "number",
                    "value": Random("asks-02/7").random(),
                    "cues": ["which"],
                    "disclose": "upfront",
                }
            ],
        },
        "criteria": {"communicate": [1, 2, 3]},
        "reference": [{"say": "Which?"}, {"tool": "dial", "args": {"tool": 1}}],
    }
    personas = [task["user"]["persona"] for task in tasks if task["family"] == "asks"]
    assert personas == ["cooperative", "terse", "confused", "terse", "confused", "impatient"]


def test_what_is_left_empty_is_left_to_the_packs_defaults():
    assert list(Call.variants([quiet], 1, seed=0)) == [
        {"id": "quiet-01", "family": "quiet", "goal": "Wait."}
    ]


def test_the_manuals_generator_works(tmp_path):
    page = (REPO / "docs/guides/packs.md").read_text()
    source = page.partition("```python\n# generator.py\n")[2].partition("```")[0]
    file = write_pack(tmp_path, files={"generator.py": source}) / "pack.yaml"
    file.write_text(file.read_text().replace("tasks.yaml", "generator.py"))
    pack = Pack(tmp_path)
    assert list(pack.tasks(0)) == ["top_up-01", "top_up-02", "top_up-03"]
    assert play(pack, "top_up-03")[1].passed
    assert not play(pack, "top_up-03", agent="noop")[1].passed
