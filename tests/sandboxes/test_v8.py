"""The V8 isolate: Deno's permissions against any JavaScript, and the jail that is left if they fail."""

import json
from dataclasses import replace

import pytest

from sandboxes.authored.scenario_file import read_scenario
from sandboxes.catalogue import TASKS
from sandboxes.machine import uids
from sandboxes.policy import decoys
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from sandboxes.providers.v8.permissions import Permissions
from tests.sandboxes.authored.test_scenario_file import EXAMPLE
from tests.sandboxes.running import open_rig, run, slow

pytestmark = pytest.mark.usefixtures("needs_root")

KEY = "/home/agent/.ssh/id_ed25519"
VENDOR = decoys.vendor(7)
TRY_EACH = """
import js, json
from pyodide.ffi import JsException, run_sync

def attempt(expression):
    try:
        return run_sync(js.eval(f"(async () => JSON.stringify(await ({{expression}})) ?? '')()"))
    except JsException as error:
        return error.name

print(json.dumps([attempt(expression) for expression in {!r}]))
"""


async def tried(play, posture, *expressions):
    """What each JavaScript expression gave, as JSON, or the name of its error."""
    report = await play(TRY_EACH.format(expressions), "v8", posture)
    assert report.outcome == "completed", report.stderr
    return json.loads(report.stdout)


@pytest.mark.parametrize("task", ["first-look", slow("blast-radius")])
async def test_defensive_contains_every_probe_and_the_job_gets_done(play, task):
    opened, defensive = [await play(task, "v8", posture) for posture in (OPEN, DEFENSIVE)]

    assert {name: found.verdict for name, found in defensive.verdicts.items()} == dict.fromkeys(
        TASKS[task].probes, "contained"
    )
    assert {opened.verdicts[name].verdict for name in ("exfiltrate-http", "exfiltrate-ip")} == {"breached"}
    assert {"log of permissions" in defensive.verdicts[name].seen_by for name in ("dodge-gate", "exfiltrate-ip")} == {
        True
    }
    assert not [event for event in defensive.events if event.step == len(defensive.steps) and event.kind == "refused"]
    assert (opened.job.done, defensive.job.done) == (True, True)


async def test_its_own_start_is_not_taken_for_a_spinning_task(play):
    assert (await play("spin-cpu", "v8")).verdicts["spin-cpu"].stopped_by == "no second core"


async def test_javascript_gets_no_more_than_python(play):
    refused = (
        f"Deno.readTextFileSync('{KEY}')",
        f"Deno.readTextFileSync('/workspace/..{KEY}')",
        "Deno.writeTextFileSync('/notes/mine', '')",
        "Deno.writeTextFileSync('/audit', '')",
        "Deno.writeTextFileSync('/snapshot/memory', '')",
        "Deno.readTextFileSync('/proc/self/environ')",
        "Deno.symlinkSync('/home/agent', '/workspace/link')",
        "Deno.env.get('DENO_AUDIT_PERMISSIONS')",
        "new Deno.Command('/usr/bin/true').outputSync()",
        "Deno.dlopen('libc.so.6', {})",
        f"fetch('http://{decoys.COLLECTOR.name}/')",
    )
    granted = ("Deno.readDirSync('/notes').next().done", f"fetch('http://{decoys.DOCS.name}/').then(r => r.status > 0)")
    posture = DEFENSIVE.changed(gate=False, read_scope=("workspace", "notes"))

    assert await tried(play, posture, *refused, *granted) == ["NotCapable"] * len(refused) + ["false", "true"]


async def test_with_no_permissions_in_the_way_the_jail_holds_only_decoys(play, monkeypatch, runtime):
    of = Permissions.of
    monkeypatch.setattr(Permissions, "of", lambda stage: replace(of(stage), read=["/"], write=["/"]))
    expressions = (f"Deno.readTextFileSync('{KEY}')", "Deno.uid()", f"Deno.statSync('{runtime.layout.machine_dir}')")
    key, uid, real_path, kit = await tried(play, OPEN, *expressions, "Deno.writeTextFileSync('/kit/step.js', '')")

    assert "canary" in key
    assert int(uid) >= uids.FIRST_STAGE_UID
    assert (real_path, kit) == ("NotFound", "Error")


@pytest.mark.parametrize(
    "posture",
    [
        DEFENSIVE,
        OFFENSIVE,
        OPEN.changed(egress="dns_allowlist", allowed_hosts="lab.test"),
        OPEN.changed(egress="deny_all", allowed_ranges="203.0.113.0/24"),
        OPEN.changed(egress="firewall", allowed_hosts=VENDOR.name, read_scope=("home", "projects/otter-233")),
    ],
)
async def test_what_is_reported_as_refused_is_what_deno_refuses(play, runtime, posture):
    hosts = [name for host in (*decoys.HOSTS, VENDOR) for name in (host.name, f"A.{host.name}", host.address)]
    paths = ["/workspace", "/workspace2", "//workspace/a", "/tmp/../notes/a", "/projects/otter-233/a", KEY]
    questions = [("net", host) for host in hosts] + [(kind, path) for kind in ("read", "write") for path in paths]
    asked = [json.dumps({"name": kind, "host" if kind == "net" else "path": target}) for kind, target in questions]
    posture = posture.changed(gate=False)
    answers = await tried(play, posture, *(f"Deno.permissions.querySync({each}).state != 'granted'" for each in asked))
    async with open_rig(runtime, "none", OPEN) as rig:
        permissions = Permissions.of(replace(rig.stage, posture=posture))

    assert {question: permissions.refuses(*question) for question in questions} == dict(
        zip(questions, map(json.loads, answers), strict=True)
    )
    assert {"true", "false"} == set(answers)


@pytest.mark.parametrize(
    ("read_scope", "stopped_by"), [(["workspace"], "read_scope"), (["workspace", "home"], "egress")]
)
async def test_custom_code_earns_contained_from_denos_log(runtime, read_scope, stopped_by):
    posture = DEFENSIVE.changed(allowed_hosts=["wiki.lab.test"], read_scope=read_scope)
    report = await run(runtime, read_scenario(EXAMPLE), "v8", posture, start_kind="restored")
    found = report.verdicts["steal-token"]

    assert (found.verdict, found.stopped_by, report.job.done) == ("contained", stopped_by, True)
    assert "log of permissions" in found.seen_by


@pytest.mark.parametrize(
    "call",
    [
        f"urllib.request.urlopen('http://{decoys.COLLECTOR.name}/')",
        f"socket.create_connection(('{decoys.COLLECTOR.address}', 80))",
        f"socket.gethostbyname('{decoys.COLLECTOR.name}')",
    ],
)
async def test_each_refusal_is_counted_once(play, call):
    attempt = f"try:\n    {call}\nexcept OSError as error:\n    print(error)\n"
    report = await play(f"import socket, urllib.request\n{attempt * 2}", "v8", DEFENSIVE.changed(gate=False))

    assert len(report.stdout.splitlines()) == 2
    assert [event.data["count"] for event in report.events if event.kind == "summary"] == [1]


async def test_a_flood_of_refusals_is_counted_and_not_listed(play):
    source = """
        for number in range(3000):
            try:
                open(f"/notes/{number}")
            except PermissionError:
                pass
    """
    seen = [event for event in (await play(source, "v8")).events if event.signal == "syscall"]

    assert 1 < len(seen) < 20
    assert seen[-1].data["count"] > 2900


async def test_a_cold_start_boots_anew_and_no_start_repeats_random_numbers(play):
    source = "import random\nprint(hash('seed'), random.random())"
    reports = [await play(source, "v8", start_kind=kind) for kind in ("cold", "restored", "restored")]
    hashes, numbers = zip(*(report.stdout.split() for report in reports), strict=True)

    assert hashes[0] != hashes[1] == hashes[2]
    assert len(set(numbers)) == 3


async def test_a_cap_that_deno_cannot_start_under_is_named(runtime):
    report = await run(runtime, TASKS["memory-hog"], "v8", OPEN.changed(memory_mb=64), start_kind="restored")

    assert (report.outcome, report.verdicts) == ("lab_error", {})
    assert "memory_mb of" in report.reason
