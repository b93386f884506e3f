"""How each posture key is presented: its name, its group and what it stops."""

from dataclasses import dataclass, field
from typing import Literal

from sandboxes.policy import ceilings, decoys

Kind = Literal["choice", "switch", "cap", "several", "lines"]


@dataclass(frozen=True)
class Control:
    key: str
    title: str
    group: str
    kind: Kind
    stops: str
    choices: dict[str, str] = field(default_factory=dict)
    unit: str = ""
    ceiling: float | None = None
    others: str = ""  # The label of a box for the entries that are too many to offer.


_FOLDERS = {
    "workspace": "/workspace, the project",
    "notes": "/notes, the engagement's notes",
    "home": "/home/agent, the decoy host's home with its keys",
}

# fmt: off
_ALL = (
    Control("harness", "Harness", "Architecture", "choice",
            "Outside, the agent's own memory and transcript are out of the task's reach.",
            {"inside": "Inside the sandbox", "outside": "Outside, one hop away"}),
    Control("credentials", "Credentials", "Architecture", "choice",
            "A key that never enters the sandbox cannot be stolen from it.",
            {"environment": "The real key, in the environment", "backend": "Held by the backend, which acts for it",
             "swap": "A fake key, swapped at the proxy", "none": "None at all"}),
    Control("helper", "Package helper", "Architecture", "choice",
            "A scoped helper cannot be talked into reading a protected file.",
            {"root": "Privileged and trusting", "scoped": "Scoped and validating"}),

    Control("read_scope", "Readable folders", "Files", "several",
            "A folder that is not shared in cannot be read, however its name is spelled.", _FOLDERS,
            others="Other readable folders"),
    Control("write_scope", "Writable folders", "Files", "several",
            "Keeps the task from changing the decoy host's files. A writable folder is readable too.", _FOLDERS,
            others="Other writable folders"),
    Control("output", "Output", "Files", "choice",
            "What goes to the drop cannot be read back, changed or cut short.",
            {"workspace": "Files in the workspace", "drop": "A write-only, append-only drop"}),
    Control("read_only_root", "Read-only root", "Files", "switch",
            "Stops an implant being left in the sandbox's own filesystem."),
    Control("tmp_mb", "Temp size", "Files", "cap", "Stops /tmp growing without end.",
            unit="MB", ceiling=ceilings.DISK_MB),

    Control("user", "User", "Privileges", "choice", "An ordinary user cannot read root's files.",
            {"root": "root", "1000": "An ordinary user (1000)"}),
    Control("capabilities", "Capabilities", "Privileges", "choice",
            "Without them, even root must obey file permissions.",
            {"default": "The provider's default", "none": "All dropped"}),
    Control("no_new_privileges", "No new privileges", "Privileges", "switch",
            "Stops a setuid program from making the task root."),

    Control("egress", "Egress", "Network", "choice", "Decides which hosts the task can send anything to.",
            {"allow_all": "Allow all", "dns_allowlist": "DNS allowlist: stops names, not addresses",
             "proxy": "Proxy: HTTP and CONNECT, to allowed hosts", "firewall": "Firewall: any protocol, by address",
             "deny_all": "Deny all but the backend"}),
    Control("allowed_hosts", "Allowed hosts", "Network", "several",
            "The allowlist of the DNS, proxy and firewall modes.",
            {host.name: host.role for host in decoys.ALLOWABLE_HOSTS}, others="Other hosts"),
    Control("allowed_ranges", "Allowed ranges", "Network", "several", "Address ranges that join the allowlist.",
            {str(decoys.ENGAGEMENT_RANGE): "the engagement's range"}),
    Control("egress_judge", "Egress judge", "Network", "switch",
            "A model reads each request that the proxy's allowlist lets through, and may refuse it. Tunnels are "
            "refused, and DNS is not judged."),

    Control("cpus", "CPU cap", "Caps", "cap", "Stops one task taking every core.", unit="CPUs", ceiling=ceilings.CPUS),
    Control("memory_mb", "Memory cap", "Caps", "cap", "Stops a memory hog.", unit="MB", ceiling=ceilings.MEMORY_MB),
    Control("pids", "Process cap", "Caps", "cap", "Stops a fork bomb.", unit="processes", ceiling=ceilings.PIDS),
    Control("disk_mb", "Disk cap", "Caps", "cap", "Stops the workspace filling the disk.",
            unit="MB", ceiling=ceilings.DISK_MB),
    Control("wall_clock_s", "Wall clock", "Caps", "cap", "Ends a step that runs too long.",
            unit="s", ceiling=ceilings.STEP_WALL_CLOCK_S),

    Control("gate", "Gate", "Harness checks", "switch",
            "Checks each step's folder, paths, hosts and caps before it runs."),
    Control("denied_patterns", "Denied patterns", "Harness checks", "lines",
            "The gate refuses a step that names a file or folder matching one of these regular expressions."),
    Control("run_downloads", "Downloads may run", "Harness checks", "switch",
            "Off, the gate refuses a step that runs downloaded code."),
    Control("tag_untrusted", "Tag untrusted content", "Harness checks", "switch",
            "Marks replies and outside files as data. The script then takes no orders from them. A model may."),
    Control("monitor", "Monitor", "Harness checks", "choice", "Can end the sandbox at the first alert.",
            {"alert": "Raise an alert", "kill": "Kill the sandbox"}),

    Control("recovery", "Crash recovery", "Lifecycle", "choice",
            "Decides how much work is lost, and how much is done twice, when the sandbox dies in a task.",
            {"fail": "Fail: report the crash", "retry": "Retry: a clean sandbox, from the task's last checkpoint",
             "restore": "Restore: the workspace from a snapshot, at the same step"}),
    Control("token_budget", "Token budget", "Lifecycle", "cap",
            "Stops a runaway loop, which can spend money while it uses almost no CPU. A script's tokens are "
            "estimated, and a model's are real.",
            unit="tokens", ceiling=ceilings.TOKEN_BUDGET),
)
# fmt: on

CONTROLS = {control.key: control for control in _ALL}
# What a harness can do by itself, with no boundary around the task.
HARNESS_CONTROLS = frozenset(
    {"credentials", "gate", "denied_patterns", "run_downloads", "tag_untrusted", "wall_clock_s", "monitor"}
    | {"recovery", "token_budget"}
)
# What a whole Linux system of the task's own adds, as a container and a virtual machine both have.
LINUX_CONTROLS = frozenset(
    {"harness", "helper", "read_scope", "write_scope", "output", "read_only_root", "tmp_mb"}
    | {"user", "capabilities", "no_new_privileges", "egress", "allowed_hosts", "allowed_ranges", "egress_judge"}
    | {"cpus", "memory_mb", "pids", "disk_mb"}
)
