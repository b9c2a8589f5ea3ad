"""A function, a service and a model that make the same calls get the same results."""

import collections
import json

from tests.support.agent_runs import write_agent
from tests.support.cli import orchestrate, results, trace
from tests.support.model_server import ModelServer, Reply, call
from tests.support.services import Service
from tests.support.steps import References

EPISODES = 32
FUNCTION = """
import json, pathlib

def play(seat):
    scripts = json.loads((pathlib.Path(__file__).parent / "scripts.json").read_text())
    turns = iter(scripts[seat.goal])
    while True:
        calls, words = next(turns, ([], "Goodbye."))
        for tool, args in calls:
            seat.call(tool, **args)
        if seat.say(words) is None:
            return
"""


def turns_of(steps, overpays):
    turns, calls = [], []
    for step in steps:
        if step.tool is None:
            turns.append((calls, step.say))
            calls = []
        elif overpays and step.tool == "process_refund":
            calls.append((step.tool, {**step.args, "amount": step.args["amount"] + 1}))
        else:
            calls.append((step.tool, step.args))
    return [*turns, (calls, "Done.")] if calls else turns


def test_on_refund_with_32_containers_at_once(tmp_path):
    def run(name, *flags, env=None):
        selection = "--limit", EPISODES, "--parallel", EPISODES
        orchestrate("eval", "refund", *selection, "--out", tmp_path / name, *flags, env=env)
        return {
            episode: (
                *(result[key] for key in ("passed", "stop_reason", "scores", "final_state_hash")),
                [line["state_after_hash"] for line in trace(tmp_path / name, result)],
            )
            for episode, result in results(tmp_path / name).items()
        }

    # An agent knows a task only by the user's first words, which the service is first to learn.
    tasks, scripts = References("refund").tasks, {}
    numbers = {name: number for number, name in enumerate(tasks)}

    def turn_of(opening, number):
        return (scripts[opening][number:] or [([], "Goodbye.")])[0]

    def serve(turn):
        [name] = [name for name in tasks if turn["episode_id"].startswith(name)]
        script = turns_of(tasks[name].reference, overpays=numbers[name] % 3 == 0)
        scripts.setdefault(turn.goal, json.loads(json.dumps(script)))
        calls, words = turn_of(turn.goal, len(turn["messages"]) // 2)
        for tool, args in calls:
            turn.call(tool, **args)
        return {"message": words}

    def respond(request):
        calls, words = turn_of(request.goal, len(request.texts("user")) - 1)
        if calls and request.messages[-1]["role"] == "user":
            return Reply(calls=[call(tool, **args) for tool, args in calls])
        return words

    with Service(serve) as service:
        by_service = run("service", "--agent", service.url)
    file = write_agent(tmp_path, FUNCTION)
    file.with_name("scripts.json").write_text(json.dumps(scripts))
    by_function = run("function", "--agent", f"{file}@play")
    with ModelServer(respond) as server:
        by_model = run("model", *server.flags(), env=server.env)

    assert by_service == by_model and by_function == by_model
    verdicts = collections.Counter(passed for passed, *_ in by_model.values())
    assert verdicts.total() == EPISODES and verdicts[True] >= 10 and verdicts[False] >= 3
