"""τ² by itself, with no model: plays a script's airline episodes, and prints the seconds taken.

python plain_tau2.py SCRIPT threads|processes COUNT
"""

import json
import multiprocessing
import sys
import time
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from loguru import logger
from tau2.data_model.message import AssistantMessage, ToolCall
from tau2.data_model.simulation import SimulationRun, TerminationReason
from tau2.domains.airline.environment import get_environment, get_tasks
from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation

TASKS = {task.id: task for task in get_tasks()}


def play(case: dict[str, Any]) -> float:
    environment = get_environment()
    environment.set_state(None, None, [])
    messages = []
    for number, step in enumerate(case["steps"]):
        call = ToolCall(id=str(number), name=step["tool"], arguments=step["args"])
        messages.append(AssistantMessage(role="assistant", tool_calls=[call]))
        messages.append(environment.get_response(call))
    simulation = SimulationRun(
        id="bench",
        task_id=case["task_id"],
        start_time="",
        end_time="",
        duration=0,
        termination_reason=TerminationReason.USER_STOP,
        messages=messages,
    )
    task = TASKS[case["task_id"]]
    return float(evaluate_simulation(simulation, task, EvaluationType.ALL, False, "airline").reward)


def main(script: str, workers: str, count: str) -> None:
    logger.remove()
    cases = [json.loads(line) for line in Path(script).read_text().splitlines()]
    pool = ThreadPool if workers == "threads" else multiprocessing.get_context("fork").Pool
    with pool(int(count)) as running:
        began = time.perf_counter()
        running.map(play, cases, chunksize=1)
        print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
