"""The chooser and the course's claims: pure functions of what is declared and measured."""

from itertools import product

import pytest

from labapp.comparison.providers.chooser import recommend
from labapp.comparison.providers.questions import DEFAULT_ANSWERS, QUESTIONS, Answers
from labapp.comparison.providers.reasons import Basis, Fit
from labapp.comparison.tradeoff.claims import LADDER, checked_claims
from labapp.comparison.tradeoff.profiles import Profile
from labapp.comparison.tradeoff.series import Containment, Kind, Series, Source
from labapp.runs.declared import DECLARED
from sandboxes.providers.registry import PROVIDERS
from sandboxes.report import KernelExposure, ProviderStatus

EVERY_ANSWER = [Answers(*each) for each in product(*(question.options for question in QUESTIONS.values()))]


def profile(name, ms=None, reached=0, *, breached=0, open_breached=9, done=True, mode="", **more):
    """A provider with no `ms` has not been measured at all."""
    kinds = ("cold", "restored") if name in ("microvm", "vm", "firecracker") else ("cold",)
    declared = {"controls": more.get("controls", ("egress",)), "start_kinds": kinds}
    status = ProviderStatus(name=name, title=name, summary="", boundary="", available=True, **declared)

    def series(start, start_ms):
        results = {
            posture: Containment(20 - count, count, 0, 0, done, more.get("egress", ("contained",)))
            for posture, count in (("open", open_breached), ("defensive", breached))
        }
        samples = {Source.BASELINE: {"cold_start": [start_ms], "syscall": more.get("syscall", [])}}
        exposure = KernelExposure(reached=reached, of=20)
        return Series(Kind(name, start, "", "", mode), name, "", samples, exposure, results) if start_ms else None

    return Profile(
        status, series("cold", ms), series("restored", more.get("restored_ms")), series("warm", more.get("warm_ms"))
    )


LAB = [
    profile("none", 20, 20, breached=15, egress=("breached",)),
    profile("docker", 300, 8),
    profile("dind", 3000, 8),
    profile("gvisor", 550),
    profile("wasm", 15, done=False),
    profile("microvm", 4000, mode="emulated", restored_ms=300),
    *map(profile, ("firecracker", "e2b", "modal")),
]


def advise(profiles=LAB, **answers):
    return recommend(DEFAULT_ANSWERS._replace(**answers), profiles)


def name_of(candidate):
    return candidate and candidate.profile.status.name


def fits(candidate, topic):
    return [reason.fit for reason in candidate.reasons if reason.topic == topic]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, "gvisor"),
        ({"isolation": "careless"}, "docker"),
        ({"isolation": "trusted"}, "docker"),
        ({"isolation": "trusted", "egress": "anything"}, "none"),
        ({"tenancy": "multi"}, "microvm"),
        ({"state": "memory"}, "microvm"),
        ({"cost": "metered", "tenancy": "multi"}, "e2b"),
    ],
)
def test_each_answer_moves_the_recommendation(answers, expected):
    assert name_of(advise(**answers).best) == expected


def test_measurements_decide_and_not_names():
    def best(gvisor):
        return name_of(advise([gvisor, profile("microvm", 700, mode="KVM")]).best)

    assert best(profile("gvisor", 550)) == "gvisor"
    for worse in ({"ms": 800}, {"reached": 1}, {"breached": 1}, {"done": False}, {"egress": ("contained", "breached")}):
        assert best(profile("gvisor", **{"ms": 550} | worse)) == "microvm", worse


@pytest.mark.parametrize(
    ("mode", "restored_ms", "expected"),
    [("KVM", 100, Fit.MEETS), ("KVM", 101, Fit.FAILS), ("emulated", 100, Fit.OPEN), ("emulated", 101, Fit.OPEN)],
)
def test_an_emulated_start_neither_meets_a_limit_nor_fails_it(mode, restored_ms, expected):
    advice = advise([profile("microvm", 4000, mode=mode, restored_ms=restored_ms)], latency="instant")
    assert fits(advice.best or advice.ruled_out[0], "Latency") == [expected]


@pytest.mark.parametrize(("warm_ms", "expected"), [(5, "gvisor"), (101, "microvm"), (None, "microvm")])
def test_a_warm_pool_can_meet_the_limit_on_latency(warm_ms, expected):
    profiles = [profile("gvisor", 550, warm_ms=warm_ms), profile("microvm", 4000, mode="emulated")]
    best = advise(profiles, latency="instant").best
    assert name_of(best) == expected
    assert any("needs a warm pool" in reason.text for reason in best.reasons) == (expected == "gvisor")


def test_an_emulated_start_breaks_no_tie():
    advice = advise([profile("microvm", 100, mode="emulated"), profile("gvisor", 550)], latency="any")
    assert name_of(advice.best) == "gvisor"
    assert advice.runners_up[0][1] == "Its start on real hardware is not measured."


@pytest.mark.parametrize(("latency", "expected"), [("second", Fit.OPEN), ("instant", Fit.WARNS)])
def test_a_published_start_is_shown_as_such_and_neither_meets_a_limit_nor_fails_it(latency, expected):
    best = advise([profile("e2b")], latency=latency).best
    assert [(r.fit, r.basis) for r in best.reasons if "491 ms" in r.text] == [(expected, Basis.PUBLISHED)]


def test_a_provider_gains_nothing_by_not_being_measured():
    assert name_of(advise([profile("firecracker"), profile("gvisor", 550, breached=1)]).best) == "gvisor"


def test_what_failed_the_honest_work_is_ruled_out_or_comes_with_a_warning():
    wasm = [profile("wasm", 15, done=False)]
    gvisor = [profile("gvisor", 550, done=False)]
    assert [reason.topic for reason in advise(gvisor).ruled_out[0].failures] == ["Honest work"]
    assert [reason.topic for reason in advise(wasm).ruled_out[0].failures] == ["Egress control", "Honest work"]
    assert [reason.topic for reason in advise(wasm, egress="nothing").best.warnings] == ["Honest work"]
    assert advise(wasm, egress="nothing", state="processes").best is None


@pytest.mark.parametrize(
    ("egress", "controls", "expected"),
    [
        (("contained", "not_applicable"), (), Fit.MEETS),
        (("contained", "inconclusive"), ("egress",), Fit.OPEN),
        (("not_applicable",), ("egress",), Fit.OPEN),
        (("not_applicable",), (), Fit.FAILS),
        (("breached",), ("egress",), Fit.FAILS),
    ],
)
def test_egress_control_is_met_only_on_evidence(egress, controls, expected):
    advice = advise([profile("gvisor", 550, egress=egress, controls=controls)])
    assert fits(advice.best or advice.ruled_out[0], "Egress control") == [expected]


def test_whatever_the_answers_each_provider_is_placed_once_and_nothing_unmeasured_is_called_measured():
    for answers in EVERY_ANSWER:
        advice = recommend(answers, LAB)
        fitting = [advice.best, *(each for each, _ in advice.runners_up)] if advice.best else []
        placed = {name_of(each): each for each in (*fitting, *advice.ruled_out)}
        assert len(placed) == len(fitting) + len(advice.ruled_out) == len(LAB)
        measured = {name for name, each in placed.items() if any(r.basis == Basis.MEASURED for r in each.reasons)}
        assert measured == {each.status.name for each in LAB if each.cold}
        if answers.isolation == "hostile" or answers.tenancy == "multi":
            assert not {"none", "docker", "dind"} & set(map(name_of, fitting))


def test_with_nothing_measured_no_provider_is_offered_for_what_it_cannot_do():
    unmeasured = [profile(name) for name in DECLARED]
    assert name_of(advise(unmeasured).best) == "microvm"
    assert name_of(advise([profile("wasm", controls=())], egress="nothing").best) == "wasm"
    for answers in EVERY_ANSWER:
        advice = recommend(answers, unmeasured)
        for candidate in filter(None, [advice.best, *(each for each, _ in advice.runners_up)]):
            provider = PROVIDERS[name_of(candidate)].traits
            assert provider.has_link or answers.egress == "nothing", answers
            assert provider.runs_programs or answers.state == "files", answers


def test_every_provider_has_traits_and_one_without_is_not_recommended():
    assert set(PROVIDERS) <= set(DECLARED)
    assert "no facts" in advise([profile("novel", 1)]).ruled_out[0].failures[0].text


def standing(words, *profiles):
    [result] = [result for claim, result in checked_claims(profiles) if claim.says.startswith(words)]
    return result.standing


def test_with_no_runs_no_claim_is_judged():
    for profiles in ([], [profile(name) for name in DECLARED]):
        assert {result.standing for _, result in checked_claims(profiles)} == {"unmeasured"}


@pytest.mark.parametrize(
    ("words", "agreeing", "disagreeing"),
    [
        ("Docker takes", [profile("docker", 1000)], [profile("docker", 999)]),
        ("Firecracker", [profile("firecracker", 249)], [profile("firecracker", 250)]),
        ("E2B", [profile("e2b", 60)], [profile("e2b", 491)]),
        ("A microVM", [profile("microvm", 1, mode="emulated")], [profile("microvm", 1, 1)]),
        ("Flags", [profile("docker", 1)], [profile("docker", 1, breached=9)]),
        (
            "gVisor isolates",
            [profile("docker", 1, 8), profile("gvisor", 1)],
            [profile("docker", 1), profile("gvisor", 1)],
        ),
        (
            "gVisor is slower",
            [profile("docker", 1, syscall=[1]), profile("gvisor", 1, syscall=[20])],
            [profile("docker", 1, syscall=[1]), profile("gvisor", 1, syscall=[0.4])],
        ),
        (
            "Docker with no",
            [profile("none", 1), profile("docker", 1)],
            [profile("none", 1), profile("docker", 1, open_breached=8)],
        ),
        (
            "Each step",
            [profile(name, ms) for ms, name in enumerate(LADDER, 1)],
            [profile("docker", 300), profile("wasm", 15)],
        ),
    ],
)
def test_a_claim_stands_or_falls_by_the_data(words, agreeing, disagreeing):
    assert (standing(words, *agreeing), standing(words, *disagreeing)) == ("agrees", "disagrees")


def test_emulation_a_missing_rung_or_noise_settles_no_claim():
    assert standing("Firecracker", profile("firecracker", 4000, mode="emulated")) == "unsettled"
    rungs = profile("docker", 3), profile("microvm", 4000, mode="emulated"), profile("wasm", 15)
    assert standing("Each step", *rungs) == "unsettled"
    overlapping = profile("docker", 1, syscall=[1, 3]), profile("gvisor", 1, syscall=[2, 4])
    assert standing("gVisor is slower", *overlapping) == "unsettled"
