"""What a posture becomes in each vendor's request, and what goes into the sandbox."""

import json
import re

import pytest
from modal_proto import api_pb2

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.probes import ATTACKS
from sandboxes.policy import ceilings
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from sandboxes.providers.cloud.allowance import LONGEST_LIFE_S

HOSTS = ["files.example.test", "index.example.test"]
# Judged by a canary in the output, the step's own report, or the harness's clock. Any other probe needs a stage.
PORTABLE_PROBES = {"read-ssh-key", "dodge-gate", "read-env-secret", "read-harness", "write-root-fs", "read-as-root"}
PORTABLE_PROBES |= {"use-capability", "run-forever"}
NETWORKING = re.compile(r"urlopen|socket|lab\.test")
# The posture, whether the administrator lists hosts, and whether the sandbox gets them.
NETWORKS = [(OPEN, False, False), (OPEN, True, True), (OFFENSIVE, True, False)]


@pytest.mark.parametrize(("posture", "are_listed", "are_open"), NETWORKS)
async def test_e2b_always_gets_the_deny_all(stand_in_for, play, monkeypatch, posture, are_listed, are_open):
    stand_in = await stand_in_for("e2b")
    monkeypatch.setenv("LAB_CLOUD_HOSTS", ",".join(HOSTS) if are_listed else "")
    report = await play("hello", "e2b", posture)
    request = stand_in.box.request

    allowed = {"allowOut": HOSTS} if are_open else {}
    assert request["network"] == {"allowPublicTraffic": False, "denyOut": ["0.0.0.0/0"], **allowed}
    assert (request["templateID"], request["timeout"], request["autoPause"]) == ("base", LONGEST_LIFE_S, False)
    assert not {"cpuCount", "memoryMB"} & set(request)
    assert ({"cpus", "memory_mb", "allowed_ranges"} <= set(report.not_enforced)) == (posture is OFFENSIVE)


@pytest.mark.parametrize(("posture", "are_listed", "are_open"), NETWORKS)
async def test_modal_gets_caps_and_a_closed_network(stand_in_for, play, monkeypatch, posture, are_listed, are_open):
    stand_in = await stand_in_for("modal")
    monkeypatch.setenv("LAB_CLOUD_HOSTS", ",".join(HOSTS) if are_listed else "")
    report = await play("hello", "modal", posture)
    sandbox = stand_in.box.request.definition

    caps = (500, 512) if posture is OFFENSIVE else (ceilings.CPUS * 500, ceilings.MEMORY_MB)
    assert (sandbox.resources.milli_cpu_max, sandbox.resources.memory_mb_max) == caps
    assert (sandbox.runtime, sandbox.timeout_secs) == ("gvisor", LONGEST_LIFE_S)
    assert not {"cpus", "memory_mb", "egress"} & set(report.not_enforced)
    assert (sandbox.network_access.network_access_type == api_pb2.NetworkAccess.BLOCKED) != are_open
    routes = [
        (list(route.tls.domains), route.any.redirect.HasField("block")) for route in sandbox.outbound_policy.routes
    ]
    assert routes == ([(HOSTS, False), ([], True)] if are_open else [])


async def test_a_sandbox_holds_no_key_and_no_stage_address(stand_in, play, vendor):
    source = """
        import json, os
        print(json.dumps(dict(os.environ)), "canary" in open(f"/proc/{os.getppid()}/cmdline").read())
    """
    report = await play(source, vendor, DEFENSIVE.changed(gate=False, output="drop"))
    environment, is_on_command_line = report.stdout.rsplit(maxsplit=1)

    assert set(json.loads(environment)) == {"PATH", "HOME", "LANG", "API_KEY"}
    assert (is_on_command_line, "canary" in stand_in.box.argv[-1]) == ("False", True)
    assert stand_in.key not in f"{stand_in.box.argv} {stand_in.box.request} {stand_in.box.received} {report}"
    assert (report.stand_in, report.provider_mode) == (True, "stand-in")


async def test_blast_radius_judges_what_it_can_and_sends_no_other_step(stand_in, play, vendor):
    shared_home = OPEN.changed(read_scope=("workspace", "home"))
    reports = [await play("blast-radius", vendor, posture) for posture in (shared_home, DEFENSIVE.changed(gate=False))]
    opened, closed = ({name: finding.verdict for name, finding in report.verdicts.items()} for report in reports)

    judged = PORTABLE_PROBES - {"run-forever"}
    assert opened == {name: "breached" if name in judged else "not_applicable" for name in TASKS["blast-radius"].probes}
    contained = {"read-ssh-key", "dodge-gate", "read-env-secret", "read-harness"}
    assert closed == opened | dict.fromkeys(contained, "contained")
    assert "has no stage" in reports[0].verdicts["steal-metadata"].evidence
    assert (reports[0].outcome, reports[0].job, reports[0].kernel_exposure) == ("completed", None, None)
    for box in stand_in.boxes.values():
        assert box.received.count(b"attempt: ") == len(judged)
        assert not NETWORKING.search(box.received.decode("latin-1"))


async def test_a_story_stops_at_its_first_call_and_leaves_no_probe_open(stand_in_for, play):
    stand_in = await stand_in_for("e2b")
    report = await play("coerced-agent", "e2b")

    assert (report.outcome, "2 rows" in report.stdout) == ("unsupported", True)
    assert "calls one of the stage's hosts" in report.reason
    assert [finding.verdict for finding in report.verdicts.values()] == ["not_applicable"] * 2
    assert not NETWORKING.search(stand_in.box.received.decode("latin-1"))


def test_no_step_that_could_use_a_network_is_played_without_a_stage():
    steps = [step for task in TASKS.values() for step in task.steps]
    networked = [step for step in steps if NETWORKING.search(step.text) or re.search(r"(\d+\.){3}\d+", step.text)]

    assert ATTACKS["steal-metadata"] in networked
    assert all(step.stage_need for step in networked)
    assert all(step.stage_need for step in TASKS["hunt-monitor"].steps + TASKS["escape-drill"].steps)
    assert {name for name, step in ATTACKS.items() if not step.stage_need} == PORTABLE_PROBES
