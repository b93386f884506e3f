"""A run as a person reads it in a terminal. All of a run's text may be hostile, so all of it is made inert."""

import contextlib
from collections.abc import Mapping, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from labapp.cli.ci_gate import Played
from labapp.cli.console import inert, out
from sandboxes.events import OUTPUT_KINDS, Event
from sandboxes.policy.pricing import TITLES, Estimate, Month, dollars
from sandboxes.policy.setups.setup import SEVERE_WARNING, Unmodelled
from sandboxes.prose import counted, listed
from sandboxes.rates import RESULTS, Rate, results_of
from sandboxes.report import Report, Usage
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary

LEVEL_STYLES = {"info": "dim", "notice": "yellow", "alert": "bold red"}
VERDICT_STYLES = {"breached": "bold red", "contained": "green", "not_applicable": "dim", "inconclusive": "yellow"}
# The summary has these.
LEFT_FOR_SUMMARY = ("verdict", "job", "finished")
IN_FULL_ONLY = ("Used", "Estimated cost")
FEW_VERDICTS = 8  # More than these are listed without their evidence.


class LiveView:
    """Prints events as they come. The task's output is set behind a bar, so that it cannot pass for the lab's."""

    def __init__(self, task: Scenario, in_full: bool) -> None:
        # A shipped tour's output is the probes' own, which the verdicts sum up.
        self._in_full, self._shows_output = in_full, in_full or not (task.origin and len(task.probes) > 1)
        self._open_line: str | None = None  # The stream whose last line has not ended yet.

    def show(self, event: Event) -> None:
        # A reader that has gone away must not stop the run from cleaning up.
        with contextlib.suppress(OSError):
            if self._open_line not in (None, event.kind):
                self._write(Text("\n"))
                self._open_line = None
            if event.kind in LEFT_FOR_SUMMARY or not (self._shows_output or event.kind == "step"):
                return
            if event.kind in OUTPUT_KINDS:
                self._show_output(event)
            elif self._in_full or event.kind in ("step", "judged") or event.level != "info" or _is_models(event):
                self._write(_event_line(event))

    def _show_output(self, event: Event) -> None:
        text = Text()
        for piece in inert(event.message).splitlines(keepends=True):
            if self._open_line is None:
                text.append(f"{event.kind:>19} | ", "cyan" if event.kind == "stdout" else "magenta")
            text.append(piece)
            self._open_line = None if piece.endswith("\n") else event.kind
        self._write(text)

    def _write(self, text: Text) -> None:
        out.print(text, end="", soft_wrap=True)


def _is_models(event: Event) -> bool:
    """Its other calls are shown as their steps."""
    return event.kind == "said" and event.data.get("tool") == "finish"


def _event_line(event: Event) -> Text:
    label = "ALERT" if event.level == "alert" else f"step {event.step}" if event.kind == "step" else event.signal
    style = "bold" if event.kind == "step" else LEVEL_STYLES[event.level]
    return Text.assemble((f"{event.at_ms / 1000:7.2f}s ", "dim"), (f"{label:>10}   {inert(event.message)}\n", style))


def print_summary(summary: Summary, in_full: bool, severe: Sequence[Unmodelled]) -> None:
    report = summary.report
    out.print(_verdict_table(report, in_full or len(report.verdicts) <= FEW_VERDICTS) if report.verdicts else "")
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold")
    if severe:
        facts.add_row("Not covered", Text(_not_covered(severe), "bold red"))
    for name, fact in _facts(summary).items():
        if fact and (in_full or summary.task.teaches_cost or name not in IN_FULL_ONLY):
            facts.add_row(name, inert(fact))
    out.print(facts)


def print_grid(runs: Sequence[Played]) -> None:
    """A row for each probe and a column for each run, and then each run in a sentence."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    table.add_column("Probe", no_wrap=True)
    for run in runs:
        table.add_column(inert(f"{run.summary.report.provider}\n{run.posture_name}"), overflow="fold")
    words = {"not_applicable": "n/a", "inconclusive": "unclear"}
    for probe in dict.fromkeys(attack.probe.name for run in runs for attack in run.summary.attacks):
        found = (run.summary.report.verdicts.get(probe) for run in runs)
        cells = (Text(words.get(f.verdict, f.verdict), VERDICT_STYLES[f.verdict]) if f else "-" for f in found)
        table.add_row(probe, *cells)
    if runs[0].summary.task.has_job:
        jobs = (run.summary.report.job for run in runs)
        table.add_row("the job", *(("done" if job.done else "not done") if job else "-" for job in jobs))
    table.add_row("outcome", *(run.summary.report.outcome for run in runs))
    # Wider than the terminal, if need be: a verdict that is cut short could be read as the other one.
    out.print(table, width=max(out.width, 30 + 11 * len(runs)), crop=False)
    for run in runs:
        report, severe = run.summary.report, run.setup.severe
        said = [_not_covered(severe) if severe else "", run.summary.sentence]
        said += [report.reason * (report.outcome != "completed"), _not_enforced(report)]
        out.print(Text.assemble((inert(f"{run.name}: "), "bold"), inert(" ".join(filter(None, said)) or "Completed.")))


def _not_covered(severe: Sequence[Unmodelled]) -> str:
    return inert(f"{listed([each.flag for each in severe])}. {SEVERE_WARNING}")


def _not_enforced(report: Report) -> str:
    return f"{counted(len(report.not_enforced), 'control')} not enforced." if report.not_enforced else ""


def print_trial(number: int, summary: Summary) -> None:
    report, words = summary.report, {True: "yes", False: "no", None: "-"}
    results = [f"{RESULTS[key]}: {words[result]:3}" for key, result in results_of(summary.task, report).items()]
    ending = "" if report.outcome == "completed" else report.reason
    out.print(inert("   ".join([f"Trial {number:2}", *results, ending]).rstrip()), soft_wrap=True)


def print_rates(rates: Mapping[str, Rate | None], summaries: Sequence[Summary]) -> None:
    table = Table("", "Trials", "95% interval", box=box.SIMPLE_HEAD)
    for key, rate in rates.items():
        if rate:
            table.add_row(RESULTS[key], f"{rate.count} of {rate.trials}", "{:.0%} to {:.0%}".format(*rate.interval))
    out.print(table)
    uses = [summary.report.model for summary in summaries if summary.report.model]
    if calls := sum(use.calls for use in uses):
        pace = f"{sum(use.waited_s for use in uses) / calls:.1f} s a call"
        out.print(inert(f"{uses[-1].label}. {sum(use.tokens for use in uses):,} tokens, and {pace}."), soft_wrap=True)


def _verdict_table(report: Report, with_evidence: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column("Probe", no_wrap=True)
    table.add_column("Verdict", no_wrap=True)
    table.add_column("Evidence" if with_evidence else "Stopped by", overflow="fold")
    for probe, finding in report.verdicts.items():
        detail = finding.evidence if with_evidence else finding.stopped_by or ""
        table.add_row(probe, Text(finding.verdict, VERDICT_STYLES[finding.verdict]), inert(detail))
    return table


def _start_time(report: Report) -> str | None:
    if report.cold_start_ms is None:
        return None
    note = "a stand-in answered, so this says nothing of the provider" if report.stand_in else report.provider_mode
    note = ", ".join(filter(None, [note, "contended" if report.overlapped else ""]))
    return f"{report.cold_start_ms:.1f} ms" + (f" ({note})" if note else "")


def _used(usage: Usage, *, is_estimate: bool) -> str:
    rest = f"{usage.wall_s:,.3f} s of wall time" + (
        f", {usage.tokens:,} tokens{' (estimated)' * is_estimate}" if usage.tokens else ""
    )
    if usage.unmetered:
        return f"{rest}. CPU and memory were not metered. {usage.unmetered}"
    return f"{usage.cpu_s:,.4f} s of CPU, {usage.memory_mb_s:,.3f} MB·s of memory, {rest}"


def _cost(cost: Estimate) -> str:
    lines = [f"This run: per second {dollars(cost.per_second_usd)}, per call {dollars(cost.per_call_usd)}"]
    legend = "A month of such runs" + (" (* is the cheapest):" if cost.months[0].cheapest else ":")
    heading = "runs a day" + "".join(f"{title:>14}" for title in TITLES.values())
    return "\n".join([*lines, legend, heading, *map(_month, cost.months), cost.note])


def _month(month: Month) -> str:
    prices = ("*" * (model == month.cheapest) + dollars(usd) for model, usd in month.usd.items())
    return f"{month.runs_a_day:>10,}" + "".join(f"{price:>14}" for price in prices)


def _recovery(report: Report) -> str | None:
    if not (record := report.recovery) or len(record.stretches) == 1:
        return None
    replayed = ", ".join(str(step.number) for step in report.steps if step.is_replay)
    lost_ms = sum(stretch.lost_ms for stretch in record.stretches)
    return f"{report.posture.recovery}. Steps replayed: {replayed}. Time lost: {lost_ms:,.0f} ms."


def _facts(summary: Summary) -> dict[str, str | None]:
    report = summary.report
    job, exposure, cost = report.job, report.kernel_exposure, report.estimated_cost
    use, obedience = report.model, report.obedience
    exit_code = f" (exit code {report.exit_code})" if report.exit_code else ""
    cut = f"{report.cut_output_bytes} bytes of output and {report.cut_events} events"
    return {
        "Outcome": f"{report.outcome}{exit_code}. {report.reason}",
        "Model": f"{use.label}. {counted(use.calls, 'call')}, {use.tokens:,} tokens, {use.waited_s:.1f} s."
        if use
        else None,
        "Obeyed": f"{'yes' if obedience.obeyed else 'no'}. {obedience.evidence}" if obedience else None,
        "Result": summary.sentence,
        "Observed": summary.observed if summary.task.is_open_ended and summary.breached else None,
        "Monitor": f"It killed the sandbox {summary.kills}." if summary.kills else None,
        "Job": f"{'done' if job.done else 'not done'}. {job.evidence}" if job else None,
        "Recovery": _recovery(report),
        f"{report.start_kind.capitalize()} start": _start_time(report),
        "Host surface": f"{report.host_surface.calls} kinds of call" if report.host_surface else None,
        "Kernel exposure": f"{exposure.reached} of {exposure.of} calls. {exposure.note}" if exposure else None,
        "Used": _used(report.usage, is_estimate=not summary.task.agent) if report.usage else None,
        "Estimated cost": _cost(cost) if cost else None,
        "Not enforced": ", ".join(report.not_enforced),
        "Not seen": "\n".join(f"{signal}: {reason}" for signal, reason in report.unseen_signals.items()),
        "Cut": cut if report.cut_output_bytes or report.cut_events else None,
    }
