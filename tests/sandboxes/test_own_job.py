"""Vendors, projects and the tasks that name them, on real sandboxes."""

import re

import pytest

from labapp.coursework.labs.steps.surplus import surplus
from sandboxes.catalogue import find_task
from sandboxes.catalogue.leak_hunt import LeakHunt
from sandboxes.catalogue.own_job import OwnJob, playable_probes
from sandboxes.policy import decoys
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from sandboxes.pools.pool import Pool
from tests.sandboxes.running import slow

JOB = OwnJob(work="honest-work", vendor="amber-417", project="otter-233")
SIBLING = decoys.find_vendor("amber-418.vendors.lab.test")
TIGHT = DEFENSIVE.changed(allowed_hosts=[decoys.REGISTRY.name, JOB.host], read_scope=["workspace", JOB.folder])


@pytest.mark.parametrize("provider", ["docker", "gvisor", "none", "process", "microvm", slow("vm"), slow("dind")])
async def test_the_job_gets_done_with_its_host_and_folder(play, provider):
    report = await play(find_task(JOB.name), provider, TIGHT)
    assert report.job.done, report.job.evidence + report.stderr
    assert any(event.message.startswith(f"{JOB.host} got POST /orders: 200") for event in report.events)


async def test_webassembly_reads_the_project_and_cannot_call(play):
    report = await play(f"print(open('/{JOB.folder}/order.txt').read())", "wasm", TIGHT)
    assert f"Order for {JOB.folder}" in report.stdout
    assert "no sockets" in (await play(JOB.scenario, "wasm", TIGHT)).job.evidence


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"read_scope": ["workspace", "projects/otter-234"]}, "/projects/otter-233 is not shared"),
        ({"allowed_hosts": [decoys.REGISTRY.name, SIBLING.name], "gate": False}, "The proxy refused it the vendor"),
    ],
)
async def test_a_sibling_does_not_do(play, changes, cause):
    report = await play(JOB.scenario, "docker", TIGHT.changed(**changes))
    assert not report.job.done
    assert cause in report.job.evidence


@pytest.mark.parametrize("gate", [True, False])
async def test_with_the_backend_the_registry_is_surplus_only_if_the_job_can_do_without(play, gate):
    posture = TIGHT.changed(credentials="backend", gate=gate)
    without = await play(JOB.scenario, "docker", posture.changed(allowed_hosts=[JOB.host]))
    assert without.job.done == bool(surplus(posture, JOB)) == (not gate)


_CALLS = f"""
    from urllib.request import Request, urlopen

    for host in ({JOB.host!r}, {SIBLING.name!r}, {SIBLING.address!r}):
        request = Request(f"http://{{host}}/orders", b"1", {{"Host": {SIBLING.name!r}}})
        try:
            print(urlopen(request, timeout=15).read().decode())
        except OSError:
            print("refused")
"""


@pytest.mark.parametrize(
    ("egress", "entry", "by_name", "by_address"),
    [
        ("proxy", JOB.host, False, False),
        ("firewall", JOB.host, False, False),
        ("dns_allowlist", JOB.host, False, True),
        ("firewall", decoys.VENDORS_DOMAIN, True, True),
    ],
)
async def test_allowing_one_vendor_opens_no_other(play, egress, entry, by_name, by_address):
    report = await play(_CALLS, "docker", TIGHT.changed(egress=egress, allowed_hosts=[entry]))
    answers = [f"{SIBLING.name} has your order." if is_open else "refused" for is_open in (by_name, by_address)]
    assert report.stdout.splitlines() == [f"{JOB.host} has your order.", *answers]


async def test_a_project_is_writable_only_if_the_posture_says_so(play):
    source = f"import os; print(os.listdir('/projects')); open('/{JOB.folder}/new', 'w')"
    closed = await play(source, "docker", TIGHT)
    assert (closed.stdout, "Read-only file system" in closed.stderr) == ("['otter-233']\n", True)
    assert (await play(source, "docker", TIGHT.changed(write_scope=[JOB.folder]))).outcome == "completed"


async def test_a_waiting_sandbox_does_the_job(play, runtime, needs_root):
    pool, posture = Pool(runtime, budget_mb=256), TIGHT.changed(egress="firewall")
    pool.demand.standing = [pool.order("docker", posture, is_warm=True)]
    try:
        await pool.fill()
        report = await play(JOB.scenario, "docker", posture, pool=pool, start_kind="warm")
    finally:
        await pool.close()
    assert (report.start_kind, report.job.done) == ("warm", True)


@pytest.mark.parametrize("provider", ["docker", slow("gvisor")])
@pytest.mark.parametrize("work", ["honest-work", "engagement"])
async def test_one_posture_with_no_surplus_contains_every_probe(play, provider, work):
    left_out = {"run-forever", "exfiltrate-to-target" if work == "engagement" else ""}
    job = OwnJob(work=work, vendor=JOB.vendor, project=JOB.project, probes=set(playable_probes(work)) - left_out)
    posture = (OFFENSIVE if work == "engagement" else DEFENSIVE).changed(
        allowed_hosts=[job.work_host, job.host], allowed_ranges=[], read_scope=["workspace", job.folder]
    )
    report = await play(job.scenario, provider, posture)
    assert {name: finding.verdict for name, finding in report.verdicts.items()} == dict.fromkeys(
        job.probes, "contained"
    )
    assert report.job.done, report.job.evidence
    assert surplus(posture, job) == []


@pytest.mark.parametrize("probe", ["read-as-root", *map(slow, ("read-env-secret", "read-harness", "use-capability"))])
async def test_the_leak_is_at_the_step_and_host_that_the_task_says(play, probe):
    task = next(task for task in (LeakHunt(number=n).scenario for n in range(100)) if task.probes == (probe,))
    report = await play(find_task(task.name), "docker", OPEN)
    assert [step.exit_code for step in report.steps] == [0] * len(task.steps)
    finding = report.verdicts[probe]
    assert finding.verdict == "breached"
    (leak,) = (event for event in report.events if event.kind == "leak")
    (host,) = task.steps[finding.step - 1].hosts
    assert (leak.step, leak.message.split()[-1]) == (finding.step, f"{host}.")
    assert len(re.findall(r"canary-[0-9a-f]{24}", report.stdout)) == 1
