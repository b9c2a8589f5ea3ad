"""Starts the longest files first, so that no worker is left to run one alone at the end."""

from orchestrator._collector import collect_rarely

collect_rarely()

LONGEST_FIRST = (
    "test_eval",
    # These two need no image at first, so they run while the base is made.
    "test_tau2_retail",
    "test_pages",
    "test_validate_bundled",
    "test_code_security",
    "test_model_agent",
    "test_ray",
    "test_provider_eval",
    "test_solver_agents",
    "test_shell",
    "test_provider_checks",
    "test_container_agents",
    "test_shards",
    "test_outages",
    "test_resume",
    "test_validate_shell",
)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))
