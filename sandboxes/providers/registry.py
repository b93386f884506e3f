"""Every provider, weakest boundary first."""

from sandboxes.machine.layout import Layout
from sandboxes.providers.cloud.provider import Cloud
from sandboxes.providers.cloud.vendors import E2b, Modal
from sandboxes.providers.containers.dind import DockerInDocker
from sandboxes.providers.containers.docker import Docker
from sandboxes.providers.containers.engine import Engine
from sandboxes.providers.containers.gvisor import Gvisor
from sandboxes.providers.containers.podman import Podman
from sandboxes.providers.none import NoSandbox
from sandboxes.providers.process import SecondUser
from sandboxes.providers.provider import Provider
from sandboxes.providers.v8.provider import V8
from sandboxes.providers.vm.firecracker import Firecracker
from sandboxes.providers.vm.qemu import FullVm, MicroVm
from sandboxes.providers.wasm.provider import Wasm

_KINDS: tuple[type[Provider], ...] = (
    NoSandbox,
    SecondUser,
    Docker,
    DockerInDocker,
    Podman,
    Gvisor,
    V8,
    Wasm,
    MicroVm,
    FullVm,
    Firecracker,
    E2b,
    Modal,
)
PROVIDERS = {kind.traits.name: kind for kind in _KINDS}


def new_provider(name: str, layout: Layout, engine: Engine) -> Provider:
    """Makes one for a lab. It builds and starts nothing until it is prepared."""
    kind = PROVIDERS[name]
    if issubclass(kind, Docker):
        return kind(engine)
    return kind(layout) if issubclass(kind, Cloud) else kind()
