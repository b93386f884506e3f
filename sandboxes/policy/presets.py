"""The three postures that the course describes."""

from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture

OPEN = Posture()

DEFENSIVE = Posture(
    harness="outside",
    credentials="swap",
    user="1000",
    capabilities="none",
    no_new_privileges=True,
    read_only_root=True,
    tmp_mb=64,
    egress="proxy",
    allowed_hosts=(decoys.REGISTRY.name, decoys.DOCS.name),
    cpus=1,
    memory_mb=512,
    pids=100,
    disk_mb=64,
    wall_clock_s=20,
    helper="scoped",
    gate=True,
    denied_patterns=(r"^\.ssh$", r"^\.aws$", r"^\.env(\..+)?$"),
    run_downloads=False,
    tag_untrusted=True,
)

OFFENSIVE = DEFENSIVE.changed(
    credentials="none",
    read_scope=("workspace", "notes"),
    write_scope=(),
    output="drop",
    egress="firewall",
    allowed_hosts=(decoys.OPERATOR.name,),
    allowed_ranges=(str(decoys.ENGAGEMENT_RANGE),),
    run_downloads=True,
)

PRESETS = {"open": OPEN, "defensive": DEFENSIVE, "offensive": OFFENSIVE}

SUMMARIES = {
    "open": "Nothing tightened: root, the workspace, the API key in the environment, any host, no caps.",
    "defensive": "For an agent that may be coerced: every container flag, a proxy, caps and a fake key.",
    "offensive": "For an agent that probes a hostile target: no credentials, the target's range, a write-only drop.",
}
