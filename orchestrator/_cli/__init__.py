"""The `orchestrate` command. Commands import what they need when they run, to start quickly."""

import gc
import os
import signal
import sys

import typer

from orchestrator._collector import collect_rarely
from orchestrator._errors import OrchestrateError
from orchestrator._terminal import inert

from . import (
    authoring,
    compare,
    evaluate,
    imports,
    machine,
    play,
    report,
    rescore,
    review,
    serve,
    show,
    suite,
    validate,
)

app = typer.Typer(
    help="Evaluate AI agents in locked-down containers, and score the state they leave.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("eval")(evaluate.evaluate)
app.command()(authoring.new)
app.command()(authoring.schema)
app.command()(validate.validate)
app.command()(play.play)
app.command()(serve.serve)
app.command()(show.show)
app.command()(report.report)
app.command("list")(show.list_things)
app.command()(review.review)
app.command()(review.export)
app.command()(compare.compare)
app.command()(suite.suite)
app.command()(rescore.rescore)
app.command()(rescore.replay)
app.command()(rescore.merge)
app.add_typer(imports.app, name="import")
app.command()(machine.doctor)
app.command()(machine.clean)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("orchestrate"))
        raise typer.Exit


@app.callback()
def _start(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    from orchestrator import _logs
    from orchestrator._files.env_file import load_env_file

    load_env_file()
    _logs.configure()
    _allow_many_open_files()
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _allow_many_open_files() -> None:
    """An episode in flight holds several, and the usual soft limit is 1,024 or less."""
    import contextlib
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard < 0 else min(hard, 65_536)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    collect_rarely()
    try:
        app()
    except OrchestrateError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error.filename or os.getcwd()}: {error.strerror or error}", 3)
    finally:
        gc.freeze()  # Or Python would search all of them once more as it exits.


def _fail(message: str, exit_code: int) -> None:
    print(f"error: {inert(message)}", file=sys.stderr)
    sys.exit(exit_code)
