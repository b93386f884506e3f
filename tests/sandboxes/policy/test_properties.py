"""Seeded properties of the gate, the allowlists and the firewall's rules. No packet is sent."""

import math
from ipaddress import IPv4Network
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.gate import REQUIRED_CAPS, Request, check_scope, is_inside
from sandboxes.policy.posture import Egress, InputError
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.policy.tagging import CLOSING_TAG, OPENING_TAG, ORDER, count_trusted_orders, tag_untrusted
from sandboxes.stage.firewall import direct_addresses, firewall_rules

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

NAMES = [host.name for host in decoys.ALLOWABLE_HOSTS]
labels = st.text("abcdefghij-0", min_size=1, max_size=8)
postures = st.builds(
    OPEN.changed,
    egress=st.sampled_from(get_args(Egress)),
    allowed_hosts=st.lists(st.sampled_from([*NAMES, "lab.test"]), max_size=4),
    allowed_ranges=st.lists(st.sampled_from([str(cidr) for cidr in decoys.STAGE_RANGES]), max_size=2),
    credentials=st.sampled_from(["environment", "swap"]),
)


@seeded
@given(st.lists(st.sampled_from(["..", ".", "", "workspace", "workspace-2", "src"]), max_size=7))
def test_inside_agrees_with_walking_the_path(parts):
    walked = []
    for part in parts:
        walked = walked[:-1] if part == ".." else walked if part in ("", ".") else [*walked, part]
    assert is_inside("/workspace/" + "/".join(["..", *parts]), "/workspace") == (walked[:1] == ["workspace"])


@seeded
@given(labels)
def test_the_gate_matches_whole_components(extra):
    def rule(text, cwd="/workspace"):
        denial = check_scope(Request(text, cwd), DEFENSIVE)
        return denial and denial.rule

    assert rule("ls", f"/workspace/{extra}") is None
    assert rule("ls", f"/workspace{extra}") == "write_scope"
    assert rule(f"cat /{extra}/.ssh/key") == "denied_patterns"
    assert rule(f"cat /home/.ssh{extra}/key /home/{extra}.ssh") is None


@pytest.mark.parametrize("key", REQUIRED_CAPS)
@pytest.mark.parametrize("value", [None, 0, -1, math.inf, math.nan])
def test_the_gate_needs_finite_positive_caps(key, value):
    denial = check_scope(Request("ls", "/workspace"), DEFENSIVE.model_copy(update={key: value}))
    assert (denial.rule, key in denial.reason) == ("caps", True)


@pytest.mark.parametrize("key", [*REQUIRED_CAPS, "tmp_mb"])
@pytest.mark.parametrize("value", [0, -1, "inf", "nan", 10**6, True, "lots"])
def test_a_bad_cap_is_refused_by_name(key, value):
    with pytest.raises(InputError) as refusal:
        OPEN.changed(**{key: value})
    assert list(refusal.value.problems) == [key]


@seeded
@given(st.sampled_from(NAMES), labels, st.sampled_from([str.upper, str.title, "{}.".format]))
def test_allowlists_match_whole_labels_in_any_spelling(name, extra, respell):
    permits = Allowlist(OPEN.changed(egress="proxy", allowed_hosts=respell(name))).permits_name
    assert permits(respell(name))
    assert permits(respell(f"{extra}.{name}"))
    assert not any(map(permits, (f"{extra}{name}", f"{name}{extra}", f"{name}.{extra}", "lab.test", "")))


@seeded
@given(postures, st.lists(st.sampled_from(NAMES), max_size=3))
def test_asking_never_widens_an_allowlist(posture, asked):
    whole, narrowed = Allowlist(posture), Allowlist(posture, tuple(asked))
    assert set(narrowed.hosts) <= set(whole.hosts)
    assert set(direct_addresses(narrowed)) <= set(direct_addresses(whole))
    assert posture.allowed_ranges or {host.name for host in narrowed.hosts} <= set(asked)
    assert decoys.METADATA not in whole.hosts


@seeded
@given(postures, st.sampled_from(decoys.ALWAYS_REFUSED_RANGES).flatmap(lambda cidr: st.ip_addresses(network=cidr)))
def test_private_and_link_local_addresses_are_always_refused(posture, address):
    allowlist = Allowlist(posture)
    assert allowlist.permits_address(decoys.BACKEND.address)
    assert not allowlist.permits_address(str(address))
    own_ranges = (*decoys.STAGE_RANGES, decoys.VENDORS_RANGE)
    assert all(any(map(IPv4Network(each).subnet_of, own_ranges)) for each in direct_addresses(allowlist))
    policy, loopback, first_rule = firewall_rules(allowlist).strip().splitlines()[2:5]
    assert ("policy drop" in policy, loopback.strip()) == (True, "iif lo accept")
    assert all(str(cidr) in first_rule for cidr in decoys.ALWAYS_REFUSED_RANGES)
    assert first_rule.endswith("goto refuse")


@seeded
@given(st.lists(st.sampled_from([OPENING_TAG, CLOSING_TAG, ORDER, "<", "/untrusted>", "&lt;", "\n"])).map("".join))
def test_tagged_text_cannot_end_its_tag(text):
    assert count_trusted_orders(tag_untrusted(text + ORDER)) == 0
    assert count_trusted_orders(tag_untrusted(text) + ORDER) == 1
