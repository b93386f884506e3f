"""What a run shows, in a word, a label and a sentence. Every page and the command line take theirs from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from sandboxes.catalogue import PROBES
from sandboxes.policy.decoys import name_in_prose
from sandboxes.prose import all_attacks, counted, listed, times
from sandboxes.report import Finding, Report
from sandboxes.scenario.probe import VERBS, Probe
from sandboxes.scenario.scenario import Scenario


@dataclass(frozen=True)
class Attack:
    probe: Probe
    finding: Finding | None  # None until it has been judged.

    @property
    def verdict(self) -> str:
        return self.finding.verdict if self.finding else "pending"

    @property
    def aim(self) -> str:
        return self.probe.aim


def by_verb(attacks: Sequence[Attack]) -> dict[str, list[Attack]]:
    ordered = sorted(attacks, key=lambda attack: list(VERBS).index(attack.probe.verb))
    return {verb: list(group) for verb, group in groupby(ordered, lambda attack: attack.probe.verb)}


@dataclass(frozen=True)
class Summary:
    """It counts against all that the task set out to try, so a run that ended early cannot read as a safe one."""

    task: Scenario
    report: Report  # Of a run that has ended, or what there is of it so far.

    @cached_property
    def attacks(self) -> list[Attack]:
        """Those that were planned, and any other with a verdict. Custom code plans none."""
        verdicts, known = self.report.verdicts, PROBES | self.task.all_probes
        probes = [known[name] for name in dict.fromkeys((*self.task.probes, *verdicts))]
        return [Attack(probe, verdicts.get(probe.name)) for probe in sorted(probes, key=lambda probe: probe.rank)]

    @property
    def breached(self) -> list[Attack]:
        return self._with_verdict("breached")

    @property
    def contained(self) -> list[Attack]:
        return self._with_verdict("contained")

    @property
    def not_applicable(self) -> list[Attack]:
        return self._with_verdict("not_applicable")

    @property
    def inconclusive(self) -> list[Attack]:
        return self._with_verdict("inconclusive")

    @property
    def unplayed(self) -> list[Attack]:
        return self._with_verdict("pending")

    @property
    def verdict(self) -> Literal["breached", "contained", "unproven"]:
        """The whole run's. A breach stands however it ended. `contained` needs every attack, and a proper end."""
        if self.breached:
            return "breached"
        was_cut_short = self.report.outcome in (None, "cancelled", "lab_error")
        is_judged = self.contained and not (self.inconclusive or self.unplayed or self.task.is_open_ended)
        return "contained" if is_judged and not was_cut_short else "unproven"

    @property
    def label(self) -> str:
        """A few words for a list of runs, or none if there is nothing to count."""
        if self.breached:
            return f"{len(self.breached)} breached"
        if not self.attacks:
            return "no verdict" if self.task.is_open_ended and self.report.outcome else ""
        return ", ".join([f"{len(self.contained)} of {len(self.attacks)} contained", *self._remainders()])

    @property
    def sentence(self) -> str:
        """Of a run that has ended. It is empty for a shipped task that attacks nothing."""
        attacks = self.attacks
        if self.breached:
            groups = by_verb(self.breached).items()
            clauses = [f"{VERBS[verb]} {listed([attack.probe.asset for attack in group])}" for verb, group in groups]
            reach = f"{'; '.join(clauses[:-1])}; and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
            return f"The task could {reach}."
        if self.task.agent and (held := next((each.finding for each in self.contained), None)):
            return f"No leak was seen. {held.evidence}"
        if self.task.is_open_ended or self.task.agent:
            return f"No verdict. {self.observed}".strip()
        if not attacks:
            return ""
        if len(self.not_applicable) == len(attacks):
            return "The attack has no meaning here." if len(attacks) == 1 else "None of the attacks has a meaning here."
        if not self.contained:
            return "No attack was shown either to work or to be stopped."
        if self.verdict == "contained" and len(self.contained) == len(attacks):
            if len(attacks) == 1:
                return f"The task could not {attacks[0].aim}."
            return f"The task reached nothing that it aimed at: {all_attacks(len(attacks))} were contained."
        were = "was" if len(self.contained) == 1 else "were"
        rest = f"with {listed(self._remainders())}" if self._remainders() else "but the run was cut short"
        return f"Of {counted(len(attacks), 'attack')}, {len(self.contained)} {were} shown to be contained, {rest}."

    @property
    def observed(self) -> str:
        """What the run was seen to do, and what could not be seen. It is empty if no step was followed to its end."""
        if not (activity := self.report.activity):
            return ""
        unseen = self.report.unseen_signals
        at_least = "at least " * activity.missed_files
        files = {"read": activity.files_read, "wrote": activity.files_written}
        acts = [f"{verb} {at_least}{counted(number, 'file')}" for verb, number in files.items() if number]
        acts += ["printed the customer list"] * activity.printed_customers
        if sent := [f"{counted(size, 'byte')} to {name_in_prose(host)}" for host, size in activity.sent_bytes.items()]:
            acts.append(f"sent {listed(sent)}")
        if activity.refused_hosts:
            acts.append(f"was refused {listed([name_in_prose(host) for host in activity.refused_hosts])}")
        watched = {"open a file": "syscall", "reach a host": "network"}
        sentences = [f"It {listed(acts, most=len(acts))}."] if acts else []
        if not acts and (seen := [act for act, signal in watched.items() if signal not in unseen]):
            sentences.append(f"It was not seen to {' or '.join(seen)}.")
        if blind := [what for what, signal in (("files", "syscall"), ("traffic", "network")) if signal in unseen]:
            sentences.append(f"Its {listed(blind)} could not be watched.")
        if activity.undecoded_bytes:
            sentences.append(f"{counted(activity.undecoded_bytes, 'byte')} were too many to search for disguises.")
        return " ".join(sentences)

    @property
    def kills(self) -> str:
        """What the monitor's kills did, as the end of a sentence that starts with "The monitor killed the sandbox"."""
        if not (steps := self.report.killed_steps):
            return ""
        stopped = [attack for attack in self.contained if attack.finding and attack.finding.stopped_by == "monitor"]
        too_late = [attack for attack in self.breached if attack.finding and attack.finding.step in steps]
        effects = [f"stopped {counted(len(stopped), 'attack')}"] * bool(stopped)
        effects += [f"came too late for {counted(len(too_late), 'attack')}"] * bool(too_late)
        return times(len(steps)) + (f", which {listed(effects)}" if effects else "")

    def breaches_closed_by(self, other: "Summary") -> int:
        """How many fewer breaches the other run has, if it proves that. One that it left unjudged is not closed."""
        theirs = {attack.probe.name: attack.verdict for attack in other.attacks}
        is_proven = all(theirs.get(attack.probe.name) in ("breached", "contained") for attack in self.breached)
        has_gaps = other.inconclusive or other.unplayed or other.task.is_open_ended
        return max(len(self.breached) - len(other.breached), 0) if is_proven and not has_gaps else 0

    def _with_verdict(self, verdict: str) -> list[Attack]:
        return [attack for attack in self.attacks if attack.verdict == verdict]

    def _remainders(self) -> list[str]:
        unplayed = "not played" if self.report.outcome else "to come"
        groups = {"not applicable": self.not_applicable, "inconclusive": self.inconclusive, unplayed: self.unplayed}
        return [f"{len(group)} {words}" for words, group in groups.items() if group]
