"""A moment as a course reads it. `./lab up` uses it too, without Django."""

from datetime import datetime, tzinfo


def offset_of(local: datetime) -> str:
    """As in "UTC+01:00"."""
    offset = f"{local:%z}"
    return f"UTC{offset[:3]}:{offset[3:5]}"


def spoken(moment: datetime, zone: tzinfo) -> str:
    """As in "Tue 3 Mar 2026, 23:59 UTC+01:00"."""
    local = moment.astimezone(zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M} {offset_of(local)}"
