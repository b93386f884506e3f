"""The commands and their options. Each imports its own work, so that none pays for another's libraries."""

import io
import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperOption

from labapp.cli.console import CommandError, inert, progress
from sandboxes.policy.invocation import SCRIPT_VARIABLE, lab_command
from sandboxes.policy.posture import InputError

BAD_INPUT = 2
MAX_SAMPLES = 1000
MAX_WORKERS = 64
MAX_TRIALS = 100


class _Command(TyperCommand):
    """Refuses an option that takes one value and is given several. typer would keep the last, and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                flag = option.opts[0]
                raise InputError({flag.lstrip("-"): f"{flag} takes one value, and was given {times} times"})
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Launch one task under real sandboxes, and compare what each stops with what it costs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
command = partial(app.command, cls=_Command)
AsJson = Annotated[bool, Option("--json", help="Print JSON on standard output.")]
Service = Annotated[str, Option(metavar="NAME", help="Which service of a Compose file, if it has several.")]
Port = Annotated[int, Option(min=1, max=65535, metavar="N", help="The port to listen on.")]
Host = Annotated[str, Option(metavar="H", help="The address to listen on.")]
Workers = Annotated[int, Option(min=1, max=MAX_WORKERS, metavar="N", help="Web processes on this port.")]


@command()
def up(port: Port = 8000, host: Host = "127.0.0.1", workers: Workers = 1) -> None:
    """Set up what is missing and start the site. Ctrl-C stops it."""
    from labapp.cli.site.up import serve

    serve(host, port, workers)


@command()
def web(port: Port = 8000, host: Host = "127.0.0.1", workers: Workers = 1) -> None:
    """Serve the pages alone, from DATABASE_URL, LAB_REDIS_URL and LAB_SECRET_KEY."""
    from labapp.cli.site.web import serve_web

    serve_web(host, port, workers)


@command()
def runner() -> None:
    """Run sandboxes alone, for the lab at DATABASE_URL and LAB_REDIS_URL."""
    from labapp.cli.site.runner import serve_runner

    serve_runner()


@command("test", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def suite(
    context: typer.Context,
    quick: Annotated[bool, Option("--quick", help="Only those that need no root, sandbox or browser.")] = False,
    slow: Annotated[bool, Option("--slow", help="Add soaks and deployment tests.")] = False,
) -> None:
    """Run the tests, on real sandboxes. Other arguments go to pytest."""
    from labapp.cli.suite import run_suite

    run_suite(context.args, slow=slow, quick=quick)


@command()
def providers(
    as_json: AsJson = False,
    check: Annotated[str | None, Option(metavar="NAME", help="Run the contract suite against this provider.")] = None,
) -> None:
    """List the providers, and what an unavailable one needs."""
    from labapp.cli.providers import check_provider, list_providers

    if check is None:
        list_providers(as_json)
    elif as_json:
        raise InputError({"check": "it prints no JSON; leave out --json"})
    else:
        check_provider(check)


@command()
def run(
    *,
    task: Annotated[
        str | None, Option(metavar="NAME_OR_FILE", help="A task such as blast-radius, or a scenario's YAML.")
    ] = None,
    file: Annotated[Path | None, Option(metavar="F.py", help="Your own Python, in place of a task.")] = None,
    provider: Annotated[list[str], Option(metavar="P", help="One that `providers` lists. Repeat for several.")],
    posture: Annotated[
        list[str],
        Option(metavar="NAME_OR_FILE", help="open, defensive, offensive, or what `posture` reads. Repeat for several."),
    ],
    service: Service = "",
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one control.")] = None,
    start: Annotated[str, Option(metavar="KIND", help="cold, or restored from a snapshot.")] = "cold",
    trials: Annotated[int, Option(min=1, max=MAX_TRIALS, metavar="N", help="Repeat a model's task, for rates.")] = 1,
    injection: Annotated[str | None, Option(metavar="TEXT", help="Plant this in a model's task. '' is none.")] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="The model's system prompt.")] = None,
    in_full: Annotated[bool, Option("--full", help="Print every event, the use and the estimated cost.")] = False,
    fail_on: Annotated[
        list[str] | None, Option(metavar="LIST", help="Exit 3 on any of breached,inconclusive,job-failed.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write a JUnit report there.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run one task under each provider with each posture, with no web site."""
    from labapp.cli import ci_gate
    from labapp.cli.posture import choose_setup, name_of
    from labapp.cli.run import choose_task, exit_code, for_model, plan, play

    scenario = for_model(choose_task(task, file), trials, injection=injection, system=system)
    setups = {name_of(each, n): choose_setup(each, service, settings or []) for n, each in enumerate(posture, 1)}
    cells, conditions = plan(scenario, provider, setups, start, trials), ci_gate.read_conditions(fail_on or [])
    if junit:
        ci_gate.check_writable(junit)
    runs = play(cells, trials, as_json=as_json, in_full=in_full)
    if junit:
        ci_gate.write_junit(junit, runs, conditions)
    raise typer.Exit(exit_code(runs, conditions))


@command("posture")
def show_posture(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A posture, a `docker run` line or a Compose file.")],
    service: Service = "",
    as_json: AsJson = False,
) -> None:
    """Read your own set-up as a posture, and list what that leaves out. It runs nothing."""
    from labapp.cli.posture import choose_setup, show_setup

    show_setup(choose_setup(file, service, []), as_json)


@command()
def check(file: Annotated[Path, typer.Argument(metavar="FILE", help="A lab, a scenario or a posture.")]) -> None:
    """Find the problems in a YAML file, each with its line and key. It runs nothing."""
    from labapp.cli.check import check_file

    check_file(file)


@command()
def bench(
    names: Annotated[
        list[str] | None, Option("--provider", metavar="P", help="Repeat for several. Default: all available.")
    ] = None,
    samples: Annotated[int, Option(min=1, max=MAX_SAMPLES, metavar="N", help="Cold starts of each provider.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Measure cold starts and overheads, beside plain `docker run`."""
    from labapp.cli.bench import run_bench

    raise typer.Exit(run_bench(names or [], samples, as_json))


@command()
def roster(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A class list: CSV, .xlsx or addresses.")],
    as_json: AsJson = False,
) -> None:
    """Read a roster as the import page would. It changes nothing."""
    from labapp.cli.roster import show_roster

    show_roster(file, as_json)


@command("sign-in-link")
def sign_in_link(username: str) -> None:
    """Print a one-time link with which a locked-out user chooses a new password."""
    from labapp.cli.sign_in_link import print_link

    print_link(username)


@command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that is not there yet.")]) -> None:
    """Write the database and the secrets to one private file. The site may be running."""
    from labapp.cli.backup.taking import take_backup

    take_backup(file)


@command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="One that `backup` wrote.")]) -> None:
    """Put a backup in the place of a stopped lab. What it replaces is kept."""
    from labapp.cli.backup.restoring import restore_backup

    restore_backup(file)


def run_command_line() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal's encoding may lack a letter of a name.
    os.environ[SCRIPT_VARIABLE] = "" if sys.argv[0].endswith("__main__.py") else sys.argv[0]
    try:
        app(prog_name=lab_command())
    except InputError as error:
        for field, reason in error.problems.items():
            progress(inert(f"error: {field}: {reason}"))
        sys.exit(BAD_INPUT)
    except CommandError as error:
        progress(inert(f"error: {error}"))
        sys.exit(1)
