"""The cloud providers. Each is named after its SDK's package."""

from sandboxes.providers.cloud.provider import CLOUD_CONTROLS, Cloud, cloud_traits


class E2b(Cloud):
    traits = cloud_traits(
        name="e2b",
        title="E2B",
        summary="A Firecracker microVM in E2B's cloud, restored from a template. The template sets its CPU and memory.",
        boundary="A vendor's microVM",
        mode="from a template's snapshot",
    )
    key_variables = ("E2B_API_KEY",)
    client_entry = "sandboxes.providers.cloud.e2b_client:E2bClient"
    creation_gap_s = 1.1  # Its smallest plan allows one a second.


class Modal(Cloud):
    traits = cloud_traits(
        name="modal",
        title="Modal",
        summary="A gVisor sandbox in Modal's cloud, with caps on its CPU and memory.",
        boundary="A vendor's gVisor",
        mode="gVisor runtime",
        controls=CLOUD_CONTROLS | {"cpus", "memory_mb"},
    )
    key_variables = ("MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET")
    client_entry = "sandboxes.providers.cloud.modal_client:ModalClient"
