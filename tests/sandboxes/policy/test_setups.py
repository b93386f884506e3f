import json
import re
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandboxes.policy.docker_flags import docker_run_line
from sandboxes.policy.posture import InputError
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.policy.setups.reading import read_setup
from sandboxes.policy.setups.risks import HARMLESS, RISKS, SHORT_NAMES, SWITCHES

# The flags of the course's line, in its order and with a comment after each backslash, as it has them.
COURSE_LINE = """docker run --rm -it \\
  --read-only \\                  # nothing is written to the image
  --tmpfs /tmp:rw,size=64m \\     # scratch space, gone afterwards
  -v "$WORKSPACE:/workspace:rw" \\  # what it may keep
  -v "$WORKSPACE:/workspace:rw" \\  # (again)
  --network sandbox-net \\        # it's made elsewhere
  --memory 512m --cpus 1.0 \\     # caps
  --pids-limit 100 \\
  --cap-drop ALL --cap-add CHOWN --cap-add SETUID \\  # two come back
  --security-opt no-new-privileges \\  # "no setuid
  --user 1000:1000 \\             # not root
  agent-image:tag
"""
CONTAINER_KEYS = ("user", "capabilities", "no_new_privileges", "read_only_root", "tmp_mb", "cpus", "memory_mb", "pids")
PLAIN = OPEN.changed(credentials="none")
HARDENED = PLAIN.changed(**{key: getattr(DEFENSIVE, key) for key in CONTAINER_KEYS})
COMPOSE = """
x-hard: &hard
  read_only: true
  cap_drop: [ALL]
  user: root
services:
  agent:
    <<: *hard
    image: agent:1
    user: "1000:1000"
    security_opt: ["no-new-privileges:true"]
    tmpfs: ["/tmp:size=64m"]
    volumes: [{type: bind, source: ./work, target: /workspace}]
    environment: {TZ: UTC}
    networks: [inner]
    deploy: {resources: {limits: {cpus: "1", memory: 512M, pids: 100}}}
networks:
  inner: {internal: true}
"""


def flags_of(setup):
    return [each.flag for each in setup.unmodelled]


@pytest.mark.parametrize(
    "pasted",
    [
        COURSE_LINE,
        COURSE_LINE.replace("\n", "\r\n").encode("utf-16"),
        f"```bash\n$ sudo {COURSE_LINE}```\n",
        f"#!/bin/sh\n# docker run --privileged old\nset -e\nmkdir -p work && exec /usr/bin/{COURSE_LINE}",
        COURSE_LINE.replace("\\", "`"),
        COURSE_LINE.replace("\\", "^"),
        COURSE_LINE.replace("\\", ""),
        COURSE_LINE.replace("--", "\N{EN DASH}").replace("  ", "\N{NO-BREAK SPACE}\t"),
        COURSE_LINE.replace("  --pids", "  # a line of its own\n  --pids"),
        COURSE_LINE.replace("--memory 512m", "-m0.5G")
        .replace("--user ", "-u=")
        .replace("docker run", "podman container run"),
    ],
)
def test_the_courses_line_is_read_however_it_is_pasted(pasted):
    setup = read_setup(pasted)
    assert setup.posture == HARDENED
    assert flags_of(setup) == ["--cap-add CHOWN", "--cap-add SETUID", "--network sandbox-net"]
    assert setup.severe == []


def test_a_network_has_no_route_out_only_if_the_text_shows_it():
    assert read_setup(f"docker network create --internal sandbox-net\n{COURSE_LINE}").posture.egress == "deny_all"
    assert read_setup(f"docker network create sandbox-net\n{COURSE_LINE}").posture.egress == "allow_all"
    assert read_setup(COMPOSE).posture == HARDENED.changed(egress="deny_all")
    assert read_setup(COMPOSE.replace("[inner]", "[inner, default]")).posture == HARDENED


def test_the_labs_own_line_reads_back():
    posture = HARDENED.changed(read_scope=["workspace", "notes"])
    assert read_setup(docker_run_line(posture, network="bridge")) == (posture, (), True)


@pytest.mark.parametrize(
    ("flags", "keys", "listed"),
    [
        ("", {}, []),
        ("--net=none --read-only", {"egress": "deny_all", "read_only_root": True, "write_scope": []}, []),
        ("--read-only=false --privileged=false -m 0 --pids-limit -1 -u 0:1000", {}, []),
        ("-itv ~/.ssh:/k:ro", {"read_scope": ["workspace", "home"]}, []),
        (r"-v C:\Users\me:/h", {"read_scope": ["workspace", "home"], "write_scope": ["workspace", "home"]}, []),
        (
            "--mount type=bind,src=$(pwd),dst=/app,readonly -v ~/code/x:/x:ro",
            {"read_scope": ["workspace", "notes"], "write_scope": []},
            [],
        ),
        ("-v /etc/localtime:/etc/localtime:ro -e TZ=UTC", {}, []),
        (
            "-e OPENAI_API_KEY=sk-real#1 --cpus ${CPUS:-.5}",
            {"credentials": "environment", "cpus": 0.5},
            ["--env OPENAI_API_KEY"],
        ),
        ('--user "$(id -u):$(id -g)"', {"user": "1000"}, ["--user $(id -u):$(id -g)"]),
        ("--user $WHO -m $MEMORY --cpus 8", {}, ["--user $WHO", "--cpus 8", "--memory $MEMORY"]),
        ("-m 16m --tmpfs /tmp", {"memory_mb": 64, "tmp_mb": 512}, ["--memory 16m", "--tmpfs /tmp"]),
        ("--cap-drop all --cap-add DAC_OVERRIDE", {}, ["--cap-add DAC_OVERRIDE"]),
        ("$OPTIONS --secret token --replace -p 80:80", {}, ["$OPTIONS", "--secret", "--replace", "--publish 80:80"]),
        ("$IMAGE --read-only", {}, ["after the image: --read-only"]),
    ],
)
def test_a_flag_sets_its_key_or_is_listed_and_one_that_is_absent_is_dockers_default(flags, keys, listed):
    setup = read_setup(f"docker run {flags} agent")
    assert (setup.posture, flags_of(setup), setup.severe) == (PLAIN.changed(**keys), listed, [])
    assert all(each.risk for each in setup.unmodelled)


@pytest.mark.parametrize(
    "severe",
    [
        *("--privileged", "--privileged=true", "--net host", "--network=name=host", "--pid=host", "--ipc host"),
        *("--cap-add=cap_sys_admin", "--security-opt seccomp:unconfined", "--device /dev/sda", "--use-api-socket"),
        *("-v /:/host:ro", "-v //etc/../:/x", "-v /var/run/docker.sock:/s:ro", "-v $S:/var/run/docker.sock"),
        *("-v /run:/run", "-v /etc/passwd:/p", "--mount type=bind,source=/,target=/h", "-v ${ROOT:-/}:/h"),
        "--mount dst=/h,volume-opt=o=bind,volume-opt=device=/etc",
        "-e A=b#c --privileged",
    ],
)
def test_what_is_worse_than_any_breach_comes_first(severe):
    setup = read_setup(COURSE_LINE.replace("agent-image:tag", f"{severe} agent"))
    assert setup.severe == [setup.unmodelled[0]]


@pytest.mark.parametrize(
    "severe",
    [
        *("privileged: true", "privileged: ${ON}", "network_mode: host", "pid: host", "cap_add: [SYS_ADMIN]"),
        *("volumes: ['/var/run/docker.sock:/s']", "volumes: [{source: /, target: /h}]", "<<: [{privileged: yes}]"),
    ],
)
def test_so_it_does_in_a_compose_service_with_or_without_its_name(severe):
    for text in (f"image: agent\n{severe}", f"  agent:\n    image: agent\n    {severe}"):
        assert len(read_setup(text).severe) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("docker run a\ndocker run b", "has 2 `docker run` commands"),
        ("docker compose run agent", "has 0 `docker run` commands"),
        ("docker run \\\n -e 'A=b agent", "line 2 opens a quote"),
        ("docker run --memory", "--memory is the last word"),
        ("services: {a: {image: x}, b: {image: y}}", "has the services a, b"),
        ("services:\n  a: [\n", "line 3 of the Compose file"),
        ("image: " + "[" * 5000, "nests over"),
        ("docker run " + "-p 80 " * 400 + "agent", "over 300 settings"),
        ("denied_patterns: ['docker run']\negres: proxy", "did you mean egress"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_setup(text)


def test_a_service_can_be_named_a_posture_is_still_one_and_merges_do_not_multiply():
    assert read_setup("services: {a: {image: x}, b: {image: y, user: app}}", "b").posture.user == "1000"
    assert read_setup("denied_patterns:\n  - docker run").posture.denied_patterns == ("docker run",)
    merges = "".join(f"x-{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(200))
    assert read_setup(f"x-0: &a0 {{pid: host}}\n{merges}services: {{a: {{image: x, <<: *a200}}}}").severe


@pytest.mark.heavy
def test_every_flag_of_the_installed_docker_is_known_with_whether_it_takes_a_value():
    usage = subprocess.run(["docker", "run", "--help"], capture_output=True, text=True, check=True).stdout
    flags = re.findall(r"^ {2,6}(?:-(\w), )?(--[\w-]+)( \w)?", usage, re.MULTILINE)
    assert len(flags) > 90
    for letter, name, takes_value in flags:
        assert name in HARMLESS or name in RISKS
        assert (name not in SWITCHES, SHORT_NAMES.get(letter, name)) == (bool(takes_value), name)


WORDS = st.sampled_from([*RISKS, *COURSE_LINE.split(), "\n", "\\", "'", "$(", "=", ":", "-", "1e999", "9" * 400, "/"])
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2))
KEYS = st.sampled_from([*re.findall(r"(\w+):", COMPOSE), "pids_limit", "devices", "ports", "<<"])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(WORDS | st.text(max_size=3), max_size=12), st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_text_gives_a_posture_or_a_refusal(words, service):
    for text in (" ".join(["docker run", *words]), json.dumps({"image": "a"} | service)):
        with suppress(InputError):
            assert all(each.flag.isprintable() for each in read_setup(text).unmodelled)
