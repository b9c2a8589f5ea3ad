"""A paid agent whose every episode comes out the same way, and what must survive a fault."""

from orchestrator._settings.checking import settings_of

from .cli import lines, read, trace
from .model_server import call

MODEL = "openai-api/local/tiny"


def amount(request):
    return int(request.goal.split()[1])


def pays(request):
    """Two requests an episode. It overpays multiples of 4, so that verdicts differ."""
    paid = amount(request) + (amount(request) % 4 == 0)
    return [call("finish")] if request.turn else [call("deposit", account="a", amount=paid)]


def settings(pack, out, **changes):
    """As the command's, for refusals: no server is named, so no episode could be played."""
    return settings_of(pack, **{"out": out, "model": MODEL, **changes})


def outcomes(run):
    """Each episode's result and trace, without what a retry or the clock may change."""
    varying = {"seconds", "attempts", "tokens", "cost_usd", "usage"}

    def steady(line):
        return {name: value for name, value in line.items() if name not in varying}

    found = sorted(lines(run / "results.jsonl"), key=lambda result: result["episode_id"])
    return [(steady(result), list(map(steady, trace(run, result)))) for result in found]


def figures(run):
    varying = {"run_id", "tokens", "per_pass", "mean_of_passes"}
    return {name: value for name, value in read(run, "summary").items() if name not in varying}


def attempts(run, number):
    file = run / "episodes" / f"pay-{number}.1" / "attempts.jsonl"
    return lines(file) if file.exists() else []
