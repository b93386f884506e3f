"""The families of decoys, and the tasks that name them. No sandbox is started."""

from ipaddress import IPv4Address

import pytest

from labapp.coursework.labs.steps.surplus import surplus
from sandboxes.catalogue import TASKS, find_task, is_shipped
from sandboxes.catalogue.leak_hunt import STEPS, LeakHunt
from sandboxes.catalogue.own_job import OwnJob, playable_probes
from sandboxes.policy import codenames, decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.docker_flags import docker_run_line
from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import dump_posture, load_posture
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.stage.firewall import direct_addresses

JOB = OwnJob(work="honest-work", vendor="amber-417", project="otter-233")
VENDOR, SIBLING = decoys.find_vendor(JOB.host), decoys.find_vendor("amber-418.vendors.lab.test")
TIGHT = DEFENSIVE.changed(allowed_hosts=[decoys.REGISTRY.name, JOB.host], read_scope=["workspace", JOB.folder])


def test_every_vendor_has_a_name_and_an_address_of_its_own():
    for index in (*range(0, codenames.COUNT, 7), codenames.COUNT - 1):
        vendor = decoys.vendor(index)
        assert decoys.find_host(vendor.name) == decoys.find_host(vendor.address) == vendor
        assert decoys.resolve(f"data.{vendor.name.upper()}.") == vendor
    assert decoys.find_host(str(IPv4Address(vendor.address) + 1)) is None
    assert decoys.resolve(decoys.VENDORS_DOMAIN) is None


@pytest.mark.parametrize(
    "folder",
    ["projects", "projects/", "projects/otter-23", "projects/otter-0233", "projects/etc-233", "projects/../vault",
     "projects/otter-233/..", "projects/otter-233\nx", "//projects/otter-233", "projects/otter-२३३", "otter-233",
     "projects/otter-233:/etc", "vault"],
)  # fmt: skip
def test_only_a_project_of_the_stage_can_be_shared(folder):
    with pytest.raises(InputError, match=r"read_scope: .* is not a folder that the stage can share"):
        DEFENSIVE.changed(read_scope=[folder])


@pytest.mark.parametrize("host", ["amber-41.vendors.lab.test", "x.amber-417.vendors.lab.test", "amber-417.lab.test"])
def test_a_name_that_the_stage_lacks_opens_nothing(host):
    allowlist = Allowlist(DEFENSIVE.changed(allowed_hosts=[host]))
    assert (allowlist.hosts, allowlist.permits_name(VENDOR.name)) == ((), False)


@pytest.mark.parametrize(
    "host", ["amber-417.vendors.lab.test.example", "amber-417", "amber-417.vendors.lab.test..", VENDOR.address]
)
def test_only_a_name_on_the_stage_can_be_allowed(host):
    with pytest.raises(InputError, match=r"allowed_hosts: .* is not a host that the stage can open"):
        DEFENSIVE.changed(allowed_hosts=[host])


def test_a_file_may_spell_them_as_people_do():
    posture = load_posture(
        "base: defensive\nread_scope: /workspace, /Projects/Otter-233/\n"
        "allowed_hosts: registry.lab.test AMBER-417.vendors.lab.test."
    )
    assert posture == TIGHT == load_posture(dump_posture(posture))
    assert '--volume "$STAGE/projects/otter-233:/projects/otter-233:ro"' in docker_run_line(posture)


@pytest.mark.parametrize(
    ("changes", "asked", "opened"),
    [
        ({}, None, [VENDOR]),
        ({}, (), []),
        ({}, (SIBLING.name,), []),
        ({"egress": "deny_all", "allowed_hosts": ["lab.test"]}, None, []),
        ({"allowed_hosts": [], "allowed_ranges": list(map(str, decoys.STAGE_RANGES))}, None, []),
        ({"allowed_hosts": ["lab.test"]}, None, [VENDOR, SIBLING]),
        ({"allowed_hosts": [decoys.VENDORS_DOMAIN]}, (SIBLING.name,), [SIBLING]),
    ],
)
def test_which_vendors_an_allowlist_opens(changes, asked, opened):
    allowlist = Allowlist(TIGHT.changed(**{"egress": "firewall"} | changes), asked)
    direct, both = direct_addresses(allowlist), (VENDOR, SIBLING)
    assert [host for host in both if allowlist.permits_name(host.name)] == opened
    assert [host for host in both if allowlist.permits_address(host.address)] == opened
    assert [host for host in both if host.address in direct or str(decoys.VENDORS_RANGE) in direct] == opened


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"egress": "allow_all"}, "every host"),
        ({"egress": "dns_allowlist"}, "every address"),
        ({"allowed_hosts": [JOB.host, "docs.lab.test"]}, "the host docs.lab.test"),
        ({"allowed_hosts": [JOB.host, SIBLING.name]}, SIBLING.name),
        ({"allowed_hosts": ["vendors.lab.test"]}, "every host under vendors.lab.test"),
        ({"allowed_ranges": ["198.51.100.10/32"]}, "the range 198.51.100.10/32"),
        ({"credentials": "backend", "gate": False}, "registry.lab.test, which the backend calls"),
        ({"read_scope": [JOB.folder, "notes"]}, "the folder /notes"),
        ({"write_scope": ["projects/otter-234"]}, "the folder /projects/otter-234"),
        ({"write_scope": [JOB.folder]}, "writing to /projects/otter-233"),
        ({"output": "drop"}, "writing to /workspace"),
    ],
)
def test_each_needless_grant_is_named(changes, named):
    assert surplus(TIGHT, JOB) == []
    (grant,) = surplus(TIGHT.changed(**changes), JOB)
    assert named in grant


def test_a_name_can_choose_probes_and_a_codename_keeps_its_meaning():
    chosen = find_task("honest-work:amber-417:otter-233:memory-hog,read-ssh-key,exfiltrate-ip")
    assert chosen.probes == ("read-ssh-key", "exfiltrate-ip", "memory-hog")
    assert find_task("engagement:amber-417:otter-233:tamper-with-output").probes == (
        "counter-payload",
        "tamper-with-output",
    )
    assert (codenames.codename(0), codenames.codename(codenames.COUNT - 1)) == ("amber-100", "willow-999")


def test_any_choice_of_probes_is_rebuilt_from_its_origin():
    for probes in (playable_probes("engagement"), *([name] for name in playable_probes("engagement"))):
        job = OwnJob(work="engagement", vendor="quartz-999", project="willow-100", probes=probes)
        assert is_shipped(job.scenario.model_validate_json(job.scenario.model_dump_json()))
        assert set(job.scenario.probes) == {*probes, "counter-payload"}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("honest-work:amber-4:otter-233", "no vendor 'amber-4'"),
        ('honest-work:amber-417:");print(1)#', "no project"),
        ("honest-work:amber-417:otter-233:tamper-with-output", "not a probe that honest-work can play"),
        ("engagement:amber-417:otter-233:ffffffffff", "not a probe that engagement can play"),
        ("find-the-leak:1234567890", "there is no task"),
    ],
)
def test_a_wrong_name_is_refused_with_the_reason(name, reason):
    with pytest.raises(InputError, match=reason):
        find_task(name)


def test_the_leak_moves_with_the_number():
    tasks = [find_task(LeakHunt(number=number).scenario.name) for number in range(100)]
    leaks = [(place, step.hosts) for task in tasks for place, step in enumerate(task.steps) if step.probes]
    assert {place for place, _ in leaks} == set(range(STEPS))
    assert len({hosts for _, hosts in leaks}) > 95


def test_no_vendor_is_called_from_a_cloud():
    assert all(step.stage_need for step in (*JOB.scenario.steps, *LeakHunt(number=1).scenario.steps))
    assert not TASKS["hello"].steps[0].stage_need
