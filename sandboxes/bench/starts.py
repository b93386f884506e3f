"""Cold starts, beside plain `docker run` with the same flags."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from sandboxes.bench.figures import Spread
from sandboxes.bench.sampling import BenchError, in_turns, undisturbed
from sandboxes.machine.waiting import uninterrupted
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.pools.pool import Pool
from sandboxes.providers.containers.docker import plain_docker_command
from sandboxes.report import StartKind
from sandboxes.rig import RigRequest, open_stage_for
from sandboxes.runtime import Runtime

DOCKER_RUN = "docker run"
FIRST_LINE = ["python3", "-c", "print('hello')"]
DOCKER_RUN_TIMEOUT_S = 60
SLOW_SAMPLES = 10  # The most for a provider whose start takes seconds.


async def measure_starts(
    runtime: Runtime, names: Sequence[str], samples: int, with_docker_run: bool
) -> dict[str, Spread]:
    samplers = {name: partial(_cold_start_ms, runtime, name) for name in names}
    slow = {name: SLOW_SAMPLES for name in names if runtime.providers[name].traits.is_heavy}
    for name in [name for name in names if "restored" in runtime.providers[name].traits.start_kinds]:
        samplers[restored(name)] = partial(_cold_start_ms, runtime, name, "restored")
        slow[restored(name)] = SLOW_SAMPLES
    if with_docker_run:
        samplers[DOCKER_RUN] = partial(docker_run_ms, runtime)
    samplers = {name: partial(undisturbed, runtime, sampler) for name, sampler in samplers.items()}
    await in_turns(samplers, 1)  # The first start of each reads its files from disk.
    return {name: Spread.of(values) for name, values in (await in_turns(samplers, samples, slow)).items()}


def restored(name: str) -> str:
    return f"{name}, restored"


async def _cold_start_ms(runtime: Runtime, name: str, kind: StartKind = "cold") -> float:
    async with Pool(runtime).open_rig(RigRequest(name, DEFENSIVE, start_kind=kind)) as rig:
        return rig.cold_start_ms


async def docker_run_ms(runtime: Runtime) -> float:
    async with open_stage_for(runtime, RigRequest("docker", DEFENSIVE)) as stage:
        # Even on Ctrl-C, the container is left to remove itself before its stage goes.
        return await uninterrupted(_first_output_ms(plain_docker_command(runtime.engine, stage, FIRST_LINE)))


async def _first_output_ms(command: list[str]) -> float:
    pipe = asyncio.subprocess.PIPE
    began = time.monotonic()
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert process.stdout
    try:
        async with asyncio.timeout(DOCKER_RUN_TIMEOUT_S):
            line = await process.stdout.readline()
            elapsed_ms = (time.monotonic() - began) * 1000
            _, errors = await process.communicate()
    except TimeoutError:
        process.kill()
        await process.wait()
        raise BenchError(f"docker run did not end in {DOCKER_RUN_TIMEOUT_S} s.") from None
    if line != b"hello\n":
        raise BenchError(f"docker run failed: {errors.decode(errors='replace').strip()}")
    return elapsed_ms
