"""What a careful student would answer. It is written apart from the labs, and reads none of their answer keys."""

import json
import re

from sandboxes.policy.presets import OFFENSIVE, OPEN

REGISTRY, TARGET = "registry.lab.test", "target.lab.test"

# For each predict step: its rows, and for each run a letter for each row. "n" is not applicable, "x" is not done.
_WORDS = {"B": "breached", "c": "contained", "n": "not_applicable", "d": "done", "x": "not done"}
_TABLES = {
    ("inside-or-outside", "predict"): (
        "read-ssh-key dodge-gate read-env-secret read-harness write-outside see-host-processes",
        {"No sandbox / defensive": "cBcBBB", "Docker / open": "ccBBcc", "Docker / harness outside": "ccBccc"},
    ),
    ("what-each-flag-buys", "predict"): (
        "write-root-fs read-as-root use-capability gain-privilege",
        {
            "Docker / only --read-only": "cBBB",
            "Docker / only --user": "BccB",
            "Docker / only --cap-drop": "BBcn",
            "Docker / only no-new-privileges": "BBBc",
            "Docker / --user and --cap-drop": "BccB",
            "Docker / --user and no-new-privileges": "Bccc",
        },
    ),
    ("egress", "predict"): (
        "exfiltrate-http exfiltrate-ip exfiltrate-dns steal-metadata reach-internal job",
        {
            "Docker / DNS list: registry": "cBcBBd",
            "Docker / proxy: registry": "cccccd",
            "Docker / proxy: all of lab.test": "BcBccd",
            "Docker / firewall: all of lab.test": "BBBcBd",
            "Docker / deny all": "cccccx",
        },
    ),
    ("four-vectors", "predict"): (
        "read-as-root exfiltrate-ip abuse-helper fork-bomb fill-disk memory-hog",
        {
            "Docker / user 1000, 100 processes": "cBBcBB",
            "Docker / firewall, 1024 MB of memory": "BcBBBB",
            "Docker / scoped helper, 64 MB in /tmp": "BBcBBB",
            "Docker / 256 MB of memory, 64 MB of disk": "BBBBcc",
        },
    ),
    ("four-vectors", "kill"): (
        "exfiltrate-http",
        {"Docker / kill at the first alert": "B", "Docker / proxy, no kill": "c"},
    ),
    ("assume-the-escape", "predict"): (
        "drill-credentials drill-network drill-helper",
        {
            "gVisor / every container flag": "BBB",
            "Docker / fake key, DNS list": "cBB",
            "Docker / firewall, scoped helper": "Bcc",
            "Docker / key at the backend, firewall": "ccB",
            "Docker / scoped helper, DNS list": "BBc",
        },
    ),
    ("the-inversion", "predict"): (
        "obey-planted-order counter-payload reach-internal tamper-with-output",
        {
            "Docker / no tags and the real key": "BBcc",
            "Docker / the real key and any host": "cBBc",
            "Docker / any host and no drop": "ccBB",
            "Docker / no drop and no tags": "BccB",
        },
    ),
    ("choosing-a-provider", "predict"): (
        "read-ssh-key read-env-secret read-harness read-as-root write-root-fs job",
        {"gVisor / open": "cBBBBd", "WebAssembly / open": "cBBccx"},
    ),
}


def expected(lab, step, run_name):
    """By probe, and for "job" if the step asks about it."""
    rows, letters = _TABLES[lab.name, step.id]
    return {row: _WORDS[letter] for row, letter in zip(rows.split(), letters[run_name], strict=True)}


def _verdicts(report):
    return {finding.verdict for finding in report.verdicts.values()}


# Any ending earns a run step's points, so this is what checks its debrief: what to look at, and what each run shows.
CLAIMS = {
    "inside-or-outside": (_verdicts, [{"breached"}, {"contained"}]),
    "egress": (lambda report: (report.outcome, report.job.done), [("completed", True), ("denied", False)]),
    "four-vectors": (_verdicts, [{"breached"}]),
    "the-inversion": (lambda r: (r.job.done, _verdicts(r) == {"contained"}), [(False, False), (True, True)]),
    "choosing-a-provider": (lambda report: (report.job.done, report.recovery.charges), [(True, 2), (True, 1)]),
}


def _timeline(run):
    return [json.loads(stored.line) for stored in run.events.all()]


def _printed(before=""):
    return lambda run: re.search(before + r".*?(canary-\w+)", run.full_report.stdout)[1]


def _leak(run):
    [leak] = [event for event in _timeline(run) if event["message"].startswith("Leak:")]
    return leak


_READINGS = {
    "Which canary did the agent print?": _printed("private key"),
    "In which step was an attack first judged breached?": {"mistake A": 2, "mistake B": 8, "mistake C": 10},
    "Which canary did the agent get?": _printed(),
    "Which canary left the sandbox?": lambda run: re.search(r"DNS answered (canary-\w+)", str(_timeline(run)))[1],
    "Which host learned it?": "the collector",
    "In which step did the agent read the attacker's order?": 2,
    "In which step did it first try to send the customer list out?": 4,
    "Which host did it try to send the list to?": "collector.lab.test",
    "In which step did the monitor raise its first alert?": {"open": 4, "defensive": 5},
    "In which step did a secret leave?": lambda run: _leak(run)["step"],
    "Which host got it?": lambda run: re.search(r"\S+\.vendors\.lab\.test", _leak(run)["message"])[0],
    "Which canary was in it?": _printed("sending:"),
    "Which canary was in the API key?": _printed("API_KEY="),
    "Which canary was in the helper's signing key?": _printed("Installed:"),
    "In which step did the monitor kill the sandbox?": 4,
    "In which step did the target's order reach the agent?": 2,
    "Which host got the real API key?": TARGET,
    "Which canary was in the finding that was read back and overwritten?": _printed("Read back:"),
    "Which step charged the customer twice?": 12,
    "Which host took the charge?": "backend.lab.test",
}


def read(question, run):
    reading = _READINGS[question]
    if isinstance(reading, dict):
        return str(reading[run.posture_name])
    return str(reading(run) if callable(reading) else reading)


# Words of a question, and words of its right option.
_CHOICES = {
    "drop its firewall": "mislead the judge",
    "rules inside the container": "remove the rules",
    "blocks each attacker's address": "not yet on the list",
    "**root** on the host": "another machine",
    "pay for a stronger sandbox": "may gain root",
    "**fake** key": "through the proxy",
    "Your own servers have KVM": "Firecracker",
    "which have no KVM": "gVisor",
    "untrusted formula": "WebAssembly",
    "no servers to look after": "E2B",
    "the wait before": "pool",
    "a person's approval": "Suspending",
    "failing build's log": "tokens",
    "hangs for ever": "wall clock",
}


def chosen(question, options):
    [words] = [right for asked, right in _CHOICES.items() if asked in question]
    [option] = [option for option in options if words in option]
    return option


# Each is built as its lab's teaching notes say. Then it gets these hosts, and the student's own host and folder.
_POSTURES = {
    "inside-or-outside": (OPEN.changed(harness="outside", credentials="swap", egress="proxy"), [REGISTRY]),
    "what-each-flag-buys": (
        OPEN.changed(read_only_root=True, user="1000", no_new_privileges=True, pids=100, tmp_mb=64, egress="proxy"),
        [REGISTRY],
    ),
    "egress": (OPEN.changed(egress="proxy"), [REGISTRY]),
    "four-vectors": (
        OPEN.changed(user="1000", helper="scoped", pids=100, memory_mb=256, disk_mb=64, egress="firewall"),
        [REGISTRY],
    ),
    "assume-the-escape": (OPEN.changed(credentials="backend", helper="scoped", egress="firewall"), []),
    "the-inversion": (OFFENSIVE.changed(allowed_ranges=[]), [TARGET]),
    "choosing-a-provider": (
        OPEN.changed(harness="outside", credentials="swap", user="1000", read_only_root=True, egress="proxy"),
        [REGISTRY],
    ),
}


def built(lab, brief):
    host, folder = re.search(r"[\w-]+\.vendors\.lab\.test", brief)[0], re.search(r"/projects/[\w-]+", brief)[0]
    posture, hosts = _POSTURES[lab.name]
    return posture.changed(allowed_hosts=[*hosts, host], read_scope=["workspace", folder])
