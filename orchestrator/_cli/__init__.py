"""The `orchestrate` command. Commands import what they need when they run, to start quickly."""

import contextlib
import gc
import os
import signal
import sys

import typer

from orchestrator._collector import collect_rarely
from orchestrator._errors import OrchestrateError
from orchestrator._streams import protect_streams, stdout_failure
from orchestrator._terminal import inert

from . import (
    authoring,
    compare,
    evaluate,
    fork,
    gate,
    image_files,
    imports,
    machine,
    play,
    report,
    rescore,
    review,
    serve,
    show,
    suite,
    sweep,
    validate,
    why,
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
app.command()(sweep.sweep)
app.command()(authoring.new)
app.command()(authoring.schema)
app.command()(validate.validate)
app.command()(play.play)
app.command()(serve.serve)
app.command()(show.show)
app.command()(why.why)
app.command()(report.report)
app.command("list")(show.list_things)
app.command()(review.review)
app.command()(review.export)
app.command()(compare.compare)
app.command()(gate.gate)
app.command()(suite.suite)
app.command()(rescore.rescore)
app.command()(rescore.replay)
app.command()(fork.fork)
app.command()(rescore.merge)
app.add_typer(imports.app, name="import")
app.command()(machine.doctor)
app.command()(machine.clean)
app.command()(image_files.save_images)
app.command()(image_files.load_images)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("orchestrate"))
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    from orchestrator import _logs

    if not _has_early_worker():
        _set_up_process()
    _logs.configure()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _on_hangup(context.invoked_subcommand)


def _set_up_process() -> None:
    """All that a worker inherits."""
    import dotenv

    if dotenv.find_dotenv(usecwd=True):  # Only then, as our reader of files is slow to import.
        from orchestrator._files.env_file import load_env_file

        load_env_file()
    _allow_many_open_files()


def _has_early_worker() -> bool:
    return sys.argv[1:2] in (["eval"], ["fork"])


def _early_worker() -> contextlib.AbstractContextManager[None]:
    """A short run mostly waits for its worker's imports, so that starts before the flags are read."""
    if not _has_early_worker():
        return contextlib.nullcontext()
    from orchestrator._eval.workers.child import spare_child

    _set_up_process()
    return spare_child()


def _on_hangup(command: str | None) -> None:
    """A run outlives its terminal. A command that would wait for ever is interrupted instead."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return
    if command in ("play", "review", "serve"):
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    else:
        signal.signal(signal.SIGHUP, lambda *_: None)


def _allow_many_open_files() -> None:
    """An episode in flight holds several, and the usual soft limit is 1,024 or less."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard < 0 else min(hard, 65_536)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def main() -> None:
    protect_streams()
    collect_rarely()
    try:
        with _early_worker():
            app()
    except OrchestrateError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error.filename or os.getcwd()}: {error.strerror or error}", 3)
    finally:
        _warn_of_lost_output()
        gc.freeze()  # Or Python would search all of them once more as it exits.


def _warn_of_lost_output() -> None:
    failure = stdout_failure()
    # A reader that left, as `head` does, has had all that it wanted.
    if failure and not isinstance(failure, BrokenPipeError):
        print(
            f"warning: stdout cannot be written ({failure.strerror}), so the output is incomplete.",
            file=sys.stderr,
        )


def _fail(message: str, exit_code: int) -> None:
    print(f"error: {inert(message)}", file=sys.stderr)
    sys.exit(exit_code)
