"""Shows that a provider's sandbox starts on this machine, before anyone is offered it."""

from pathlib import Path

from docker.errors import DockerException

from sandboxes.errors import LabError
from sandboxes.machine.cache import BOOT_ID, cached
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.pools.pool import Pool
from sandboxes.rig import RigRequest
from sandboxes.runtime import Runtime


async def self_test(runtime: Runtime, name: str) -> None:
    """Raises LabError. A pass is remembered until the next boot, or the provider's next version."""
    machine, provider = await runtime.ready(name), runtime.providers[name]

    async def start_one(_: Path) -> None:
        try:
            async with Pool(runtime).open_rig(RigRequest(name, DEFENSIVE)):
                pass
        except (LabError, OSError, DockerException) as error:
            raise LabError(f"Its self-test failed. {error}") from None

    if provider.traits.has_stage:  # One without is rented, and no one asked to pay for it.
        await cached(
            machine.layout, f"tested_{name}", [BOOT_ID.read_text(), await runtime.version(provider)], start_one
        )
