"""The `./lab` and `sandbox-lab` commands."""


def main() -> None:
    # Imported late, so that the modules which run in the site's own processes do not load typer.
    from labapp.cli.commands import run_command_line

    run_command_line()
