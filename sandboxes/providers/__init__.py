"""Every provider, weakest boundary first."""

from sandboxes.providers.cloud.vendors import E2b, Modal
from sandboxes.providers.container import Docker
from sandboxes.providers.dind import DockerInDocker
from sandboxes.providers.gvisor import Gvisor
from sandboxes.providers.none import NoSandbox
from sandboxes.providers.process import SecondUser
from sandboxes.providers.provider import Provider
from sandboxes.providers.vm.firecracker import Firecracker
from sandboxes.providers.vm.qemu import FullVm, MicroVm
from sandboxes.providers.wasm import Wasm

_KINDS: tuple[type[Provider], ...] = (
    NoSandbox,
    SecondUser,
    Docker,
    DockerInDocker,
    Gvisor,
    Wasm,
    MicroVm,
    FullVm,
    Firecracker,
    E2b,
    Modal,
)
PROVIDERS = {kind.name: kind for kind in _KINDS}
