"""What every session of pytest gets: the fork servers, the option --quick, and an order."""

import contextlib
import os
import tempfile
import warnings
from pathlib import Path

from orchestrator._collector import collect_rarely
from tests.support.cli import environment
from tests.support.engine import engine_summary
from tests.support.forks import fork_servers
from tests.support.quick_tier import QuickTier

collect_rarely()

# So that no worker is left to run a long file alone at the end.
LONGEST_FIRST = (
    "commands/test_eval.py",
    # These two need no image at first, so they run while the base is made.
    "importers/test_tau2_retail.py",
    "validate/test_validate_bundled.py",
    "agents/test_coding_agents.py",
    "report/test_pages.py",
    "importers/test_tau2_source_cases.py",
    "importers/test_agentdojo.py",
    "validate/test_benchmarks.py",
    "compose/test_compose_eval.py",
    "episode/test_login_shell.py",
    "world/test_adapters.py",
    "inspect_/test_provider_eval.py",
    "agents/test_services.py",
    "agents/test_functions.py",
    "agents/test_on_ray.py",
    "tasks/test_code_security.py",
    "suite/test_suite.py",
    "inspect_/test_container_agents.py",
    "eval/test_outages.py",
    "eval/test_resume.py",
    "models/test_faulty_provider.py",
    "models/test_stopping.py",
    "episode/test_busy_machine.py",
    "inspect_/test_provider_checks.py",
    "commands/test_upgrade.py",
    "importers/test_harbor_episodes.py",
    "eval/test_rescore.py",
    "validate/test_validate.py",
    "inspect_/test_model_agent.py",
    "agents/test_examples.py",
    "agents/test_evaluate.py",
    "agents/test_same_scores.py",
    "eval/test_shards.py",
    "sandbox/test_agent_layer.py",
    "sandbox/test_containment.py",
    "inspect_/test_solver_agents.py",
    "validate/test_validate_shell.py",
    "commands/test_identity.py",
    "eval/test_interrupts.py",
    "project/test_install.py",
    "api/test_serve.py",
    "project/test_tutorial.py",
    "sandbox/test_containers.py",
    "commands/test_scripts.py",
    "commands/test_released.py",
    "commands/test_released_2.py",
    "api/test_api.py",
    "analysis/test_intervals.py",
    "tasks/test_code_review.py",
    "tasks/test_conversation_packs.py",
    "tasks/test_intake.py",
    "fork/test_fork_command.py",
    "report/test_security_review.py",
    "why/test_causes.py",
)


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="leave out what needs the engine or a whole command"
    )


def pytest_configure(config):
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    if not hasattr(config, "workerinput"):
        # The workers inherit it, and keep there what one of them makes for all.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="orchestrate-tests-"))
        os.environ["TESTS_SCRATCH"] = scratch
    stack.enter_context(fork_servers(environment()))
    if config.getoption("quick"):
        config.pluginmanager.register(QuickTier())


def pytest_report_header(config):
    return f"engine: {engine_summary()}" if config.getoption("markexpr") == "containment" else []


def pytest_collection_modifyitems(items):
    files = [Path(__file__).parent / name for name in LONGEST_FIRST]
    if gone := [str(file) for file in files if not file.exists()]:
        warnings.warn(f"LONGEST_FIRST names files that are gone: {gone}", stacklevel=1)
    places = {file: place for place, file in enumerate(files)}
    items.sort(key=lambda item: places.get(item.path, len(places)))
