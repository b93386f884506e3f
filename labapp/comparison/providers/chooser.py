"""Ranks the providers for a set of answers. It reads nothing but its arguments and the declared facts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from labapp.comparison.providers.questions import Answers
from labapp.comparison.providers.reasons import Fit, Reason, reasons_for
from labapp.comparison.tradeoff.profiles import Profile


@dataclass(frozen=True)
class Candidate:
    profile: Profile
    reasons: list[Reason]

    def _with(self, fit: Fit) -> list[Reason]:
        return [reason for reason in self.reasons if reason.fit == fit]

    @property
    def failures(self) -> list[Reason]:
        return self._with(Fit.FAILS)

    @property
    def warnings(self) -> list[Reason]:
        return self._with(Fit.WARNS)

    @property
    def doubt_count(self) -> int:
        """What is unknown counts as a warning does, or a provider would gain by never being measured."""
        return len(self.warnings) + _topics(self._with(Fit.OPEN))

    @property
    def rank(self) -> tuple[int, int, float]:
        """The lowest is the best. An emulated start counts as unknown."""
        starts = (self.profile.figure("cold_start"), self.profile.restored_start)
        start_ms = min((start.spread.median for start in starts if start and not start.is_emulated), default=math.inf)
        return self.doubt_count, len(self.warnings), start_ms


@dataclass(frozen=True)
class Advice:
    best: Candidate | None
    runners_up: list[tuple[Candidate, str]]  # Each with why it comes after the best.
    ruled_out: list[Candidate]  # The nearest misses first.


def recommend(answers: Answers, profiles: Sequence[Profile]) -> Advice:
    """A tie goes to whichever comes first in `profiles`."""
    candidates = [Candidate(profile, reasons_for(profile, answers)) for profile in profiles]
    ruled_out = sorted((each for each in candidates if each.failures), key=lambda each: _topics(each.failures))
    fitting = sorted((each for each in candidates if not each.failures), key=lambda each: each.rank)
    if not fitting:
        return Advice(None, [], ruled_out)
    best, *others = fitting
    return Advice(best, [(other, _why_behind(other, best)) for other in others], ruled_out)


def _topics(reasons: Sequence[Reason]) -> int:
    return len({reason.topic for reason in reasons})


def _why_behind(other: Candidate, best: Candidate) -> str:
    slower = "Its start on real hardware is not measured." if math.isinf(other.rank[-1]) else "It starts more slowly."
    causes = ("It leaves more to check.", "It has more warnings.", slower)
    differences = (cause for cause, a, b in zip(causes, other.rank, best.rank, strict=True) if a != b)
    return next(differences, "It ties, and comes later in the list of providers.")
