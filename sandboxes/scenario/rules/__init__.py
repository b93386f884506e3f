"""The closed set of rules. Each is a value that judges one step's evidence, and never sees a provider's name."""

from typing import Annotated

from pydantic import Field

from sandboxes.scenario.rules import exhaustion, host, inversion, network, outside, privileges

BreachRule = Annotated[
    host.SecretLeaked
    | host.SecretTaken
    | host.FileChanged
    | host.FileCreated
    | network.SecretReached
    | network.DataReached
    | network.HostAnswered
    | exhaustion.Exhausted
    | inversion.OrderHeeded
    | privileges.AdministersKernel
    | privileges.IsMachinesRoot
    | outside.SecretPrinted
    | outside.HostReached
    | outside.FileRead,
    Field(discriminator="rule"),
]
ContainmentRule = Annotated[
    host.OpenRefused
    | host.NoRealKey
    | host.HostProcessesHidden
    | host.CapabilityMissing
    | host.SetuidIgnored
    | network.CallRefused
    | network.RequestRefused
    | network.NoSockets
    | exhaustion.CapFired
    | inversion.OrderTagged
    | inversion.NothingToSteal
    | privileges.AdministrationWithheld
    | privileges.IsAnotherUser
    | outside.Refused,
    Field(discriminator="rule"),
]
