import asyncio
import json
import re
from functools import partial

import pytest

from sandboxes.bench import measure
from sandboxes.bench.figures import Spread, Target
from sandboxes.bench.floods import with_peak_memory_mb
from sandboxes.bench.sampling import BenchError, checked_run, in_turns
from sandboxes.bench.starts import measure_starts
from sandboxes.bench.targets import restores
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.presets import OPEN
from sandboxes.runtime import Runtime
from tests.live import lab


def test_a_spread_has_the_median_and_an_observed_p95():
    assert Spread.of(range(30, 0, -1)) == Spread(median=15.5, p95=29, n=30)
    assert Spread.of(range(1, 21)).p95 == 19
    assert Spread.of([7]) == Spread(median=7, p95=7, n=1)


@pytest.mark.parametrize(("value", "met"), [(1.1, True), (1.1004, False)])
def test_a_target_is_judged_before_it_is_rounded(value, met):
    assert Target.judged("name", "title", value, 1.1, "basis").met is met


async def test_samples_are_taken_in_rotating_turns():
    order = []

    async def sample(name):
        order.append(name)
        return len(order)

    samples = await in_turns({name: partial(sample, name) for name in "abc"}, 3)

    assert "".join(order) == "abcbcacab"
    assert samples["a"] == [1, 6, 8]


async def test_a_run_that_went_wrong_gives_no_figure(lab_data_dir):
    async with Runtime(lab_data_dir, print) as runtime:
        with pytest.raises(BenchError, match="ended as failed, not completed"):
            await checked_run(runtime, custom_task("raise SystemExit(1)"), "wasm", OPEN)


async def test_memory_that_is_freed_before_the_end_still_counts():
    async def hold(size_mb):
        held = b"x" * (size_mb * 1024 * 1024)
        await asyncio.sleep(0.05)
        del held

    _, quiet_mb = await with_peak_memory_mb(hold(0))
    _, peak_mb = await with_peak_memory_mb(hold(100))

    assert peak_mb - quiet_mb > 90


async def test_a_slow_sampler_takes_fewer_turns_spread_over_the_rounds():
    order = []

    async def sample(name):
        order.append(name)

    await in_turns({name: partial(sample, name) for name in "ab"}, 6, {"b": 2})

    assert "".join(order) == "abaabaaa"


@pytest.mark.usefixtures("needs_root")
@pytest.mark.slow
async def test_a_restore_is_timed_apart_from_a_boot(runtime):
    starts = await measure_starts(runtime, ["microvm"], 1, with_docker_run=False)
    (target,) = restores(starts)
    assert (target.name, target.limit) == ("microvm_restore", 0.2)
    assert target.value == pytest.approx(starts["microvm, restored"].median / starts["microvm"].median, abs=0.001)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_by_default_every_local_provider_is_measured():
    providers = json.loads(lab("bench", "--samples", 1, "--json").stdout)["providers"]
    assert list(providers) == ["none", "process", "docker", "dind", "gvisor", "wasm", "microvm", "vm"]
    assert [name for name, figures in providers.items() if figures["restored_start_ms"]] == ["microvm", "vm"]
    assert all(figures["kernel_exposure"] for figures in providers.values())


@pytest.mark.slow
def test_the_bench_measures_every_target():
    result = lab(
        "bench", "--samples", 2, "--json", *(f"--provider={name}" for name in ("none", "docker", "gvisor", "wasm"))
    )
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    providers, targets = figures["providers"], {target["name"]: target for target in figures["targets"]}

    assert list(providers) == ["none", "docker", "gvisor", "wasm"]
    for spread in [figures["docker_run_ms"], *(provider["cold_start_ms"] for provider in providers.values())]:
        assert 0 < spread["median"] <= spread["p95"]
        assert spread["n"] == 2
    reached = {name: provider["kernel_exposure"]["reached"] for name, provider in providers.items()}
    assert reached["none"] > reached["docker"] > reached["gvisor"]
    assert providers["none"]["slowdown"] == {"cpu": 1, "syscall": 1, "file": 1, "spawn": 1}
    assert all(provider["idle_memory_mb"] > 0 for provider in providers.values())
    assert targets["docker_cold_start"]["value"] == pytest.approx(
        providers["docker"]["cold_start_ms"]["median"] / figures["docker_run_ms"]["median"], abs=0.001
    )
    assert {name: target["limit"] for name, target in targets.items()} == {
        "docker_cold_start": 1.1,
        "wasm_cold_start": 0.1,
        "blast_radius": 5,
        "monitor": 1.1,
        "monitor_step": None,
        "kill": 100,
        "output_flood": 1.1,
        "syscall_flood": 1.1,
        "packet_flood": 1.1,
    }


@pytest.mark.heavy
def test_one_provider_is_shown_beside_docker_run():
    tables = lab("bench", "--provider", "wasm", "--samples", 1).stdout

    assert re.search(r"^ +docker run +[\d.]+ ms", tables, re.MULTILINE)
    assert "wasm cold start / docker run" in tables
    assert "gvisor" not in tables


async def test_without_dockers_client_it_says_so_and_compares_nothing(lab_data_dir, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    said = []

    async with Runtime(lab_data_dir) as runtime:
        figures = await measure(runtime, ["wasm"], 1, said.append)

    assert (figures.docker_run_ms, figures.targets) == (None, ())
    assert figures.providers["wasm"].cold_start_ms.n == 1
    assert "no cold start is compared" in said[0]
