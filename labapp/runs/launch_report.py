"""A launch as one HTML file, which needs no site, script or other file to be read."""

import json
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labapp.accounts.links import full_url
from labapp.accounts.middleware import SignedInRequest
from labapp.postures.review import settings_of
from labapp.runs.access import access_launch
from labapp.runs.launching.forms import texts_of
from labapp.runs.models import Launch
from labapp.runs.results import board, takeaways, trials
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import LOOKS

MAX_ALERTS = 30


@require_safe
def download(request: SignedInRequest, pk: int) -> HttpResponse:
    launch = access_launch(request.user, pk)
    tiles = board.tiles_of(launch, list(launch.runs.all()), Runners())
    is_finished, rows = all(tile.run.is_finished for tile in tiles), trials.rows_of(tiles)
    has_headline = is_finished and launch.kind == Launch.Kind.GRID
    context = {
        "launch": launch,
        "task": tiles[0].task,
        "url": full_url(request, launch.get_absolute_url()),
        "is_finished": is_finished,
        "unmodelled": board.unmodelled_of(tiles),
        "sentences": (trials.sentences(rows) if rows else takeaways.sentences(tiles)) if has_headline else [],
        "rates": rows,
        "texts": texts_of(tiles[0].task) | ({"code": launch.code} if launch.code else {}),
        "tiles": tiles,
        "vectors": board.verdict_rows(tiles) if launch.kind == Launch.Kind.GRID and not rows else {},
        "runs": list(map(_account_of, tiles)),
    }
    response = render(request, "runs/report.html", context)
    response["Content-Disposition"] = f'attachment; filename="launch-{launch.pk}.html"'
    return response


def _account_of(tile: board.Tile) -> dict[str, Any]:
    events = map(json.loads, tile.run.events.filter(line__contains='"level": "alert"').values_list("line", flat=True))
    alerts = [event for event in events if event["level"] == "alert" and event["kind"] != "verdict"]
    return {
        "tile": tile,
        "report": tile.run.full_report,
        "standing": LOOKS[tile.run.standing].label,
        "settings": settings_of(tile.run.posture),
        "alerts": alerts[:MAX_ALERTS],
        "more_alerts": len(alerts[MAX_ALERTS:]),
    }
