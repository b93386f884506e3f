"""Modal's control plane and command router, as the SDK sees them, on one loopback port."""

import asyncio
import base64
import json
import socket
import time
from contextlib import asynccontextmanager
from functools import partial

from grpclib import GRPCError, Status
from grpclib.const import Cardinality, Handler
from grpclib.server import Server
from modal._utils.grpc_utils import custom_detail_codec
from modal_proto import api_pb2 as api
from modal_proto import task_command_router_pb2 as router

from tests.sandboxes.cloud.stand_in import StandIn

TOKEN_ID = "ak-stand-in"


class ModalStandIn(StandIn):
    """Each method with a capital letter answers the call of that name. Any other call is refused as unknown."""

    @asynccontextmanager
    async def serving(self):
        server = Server([self], status_details_codec=custom_detail_codec)
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await server.start(sock=listener)
        self._url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.environment = {"MODAL_SERVER_URL": self._url, "MODAL_TOKEN_ID": TOKEN_ID, "MODAL_TOKEN_SECRET": self.key}
        try:
            yield self
        finally:
            server.close()

    def __mapping__(self):
        return {
            f"/{service.full_name}/{method.name}": Handler(
                partial(self._answer, method, is_api=module is api),
                Cardinality.UNARY_STREAM if method.server_streaming else Cardinality.UNARY_UNARY,
                method.input_type._concrete_class,
                method.output_type._concrete_class,
            )
            for module in (api, router)
            for service in module.DESCRIPTOR.services_by_name.values()
            for method in service.methods
            if hasattr(self, method.name)
        }

    async def _answer(self, method, stream, *, is_api):
        if is_api and (secret := stream.metadata.get("x-modal-token-secret")) != self.key:
            raise GRPCError(Status.UNAUTHENTICATED, f"Bad key {secret}")
        answer, reply = getattr(self, method.name)(await stream.recv_message()), method.output_type._concrete_class
        if method.server_streaming:
            async for fields in answer:
                await stream.send_message(reply(**fields))
        else:
            await stream.send_message(reply(**(await answer or {})))

    async def AppGetOrCreate(self, request):
        return {"app_id": "ap-1"}

    async def EnvironmentGetOrCreate(self, request):
        return {"environment_id": "en-1", "metadata": {"settings": {"image_builder_version": "2026.10"}}}

    async def ImageGetOrCreate(self, request):
        return {"image_id": "im-1", "result": {"status": api.GenericResult.GENERIC_STATUS_SUCCESS}}

    async def AuthTokenGet(self, request):
        return {"token": _unsigned_token()}

    async def SandboxCreateV2(self, request):
        self.creations += 1
        if self.refusal == "rate limit":  # With its default settings, the SDK would obey this for ever.
            raise GRPCError(Status.RESOURCE_EXHAUSTED, "Too many", [api.RPCRetryPolicy(retry_after_secs=1)])
        if self.refusal:
            raise GRPCError(Status.INVALID_ARGUMENT, f"No luck for {self.key}")
        box = await self.create(request.definition.name, request)
        access = {"url": self._url, "jwt": _unsigned_token()}
        return {"sandbox_id": box.id, "task_id": box.id, "command_router_access": access}

    async def SandboxGetByName(self, request):
        for box in self.alive:
            if box.label == request.name:
                return {"sandbox": {"sandbox": {"id": box.id}}}
        raise GRPCError(Status.NOT_FOUND, "Not found")

    async def SandboxGetFromName(self, request):
        raise GRPCError(Status.NOT_FOUND, "Not found")

    async def SandboxTerminateV2(self, request):
        if self.fails_to_destroy():
            raise GRPCError(Status.FAILED_PRECONDITION, "Not now")
        await self.destroy(self.boxes[request.sandbox_id])

    async def TaskExecStart(self, request):
        box = self.boxes[request.task_id]
        box.has_ended = asyncio.Event()
        await self.execute(box, request.command_args)

    async def TaskExecStdinWrite(self, request):
        box = self.boxes[request.task_id]
        assert request.offset == len(box.received)
        self.send(box, request.data)

    async def TaskExecStdioRead(self, request):
        box = self.boxes[request.task_id]
        if request.file_descriptor == router.TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDOUT:
            async for chunk in self.output(box):
                yield {"data": chunk}
            box.has_ended.set()
            if box.is_destroyed:
                raise GRPCError(Status.NOT_FOUND, "The task has gone")
        else:
            await box.has_ended.wait()
            if words := box.streams.last_words():
                yield {"data": words.encode()}


def _unsigned_token():
    parts = ({"alg": "none"}, {"exp": int(time.time()) + 3600})
    return ".".join(
        [*(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts), "x"]
    )
