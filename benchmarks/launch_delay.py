"""Times a launch to its first output on the websocket, beside `docker run`. Exits 1 if a target is missed.

A sample does what a browser does on a real `./lab up`: it posts the Launch form, fetches the launch's page, and opens
the socket that the page names. `docker run` has the same flags, image and engine, and its stage is ready beforehand.
"""

import argparse
import asyncio
import json
import re
import sys
import time
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

from websockets.sync.client import connect

from benchmarks.classroom import at_rest
from sandboxes.bench.figures import Spread
from sandboxes.bench.sampling import in_turns
from sandboxes.bench.starts import DOCKER_RUN, docker_run_ms
from sandboxes.runtime import Runtime
from tests.environment import TESTS_DIR
from tests.labapp.cli.visitor import Visitor
from tests.live import Site

# The most that each may take, as a multiple of `docker run`.
TARGETS = {("docker", "warm"): 0.25, ("gvisor", "warm"): 0.25, ("docker", "cold"): 1.4}
SETTINGS = {"LAB_PROVIDERS": "docker,gvisor", "LAB_POOL_MB": ""}
OUTPUT = "first output"


def launch_ms(site: Site, cookies: dict[str, str], provider: str, start: str) -> dict[str, float]:
    """When each part of the way was done. The run goes on meanwhile, so the parts do not add up."""
    headers = {"Cookie": "; ".join(map("=".join, cookies.items()))}
    form = {"task": "hello", "provider": provider, "posture": "defensive", "start": start}
    body = urlencode(form | {"csrfmiddlewaretoken": cookies["csrftoken"]})
    began, done = time.monotonic(), {}
    with closing(HTTPConnection("127.0.0.1", site.port, timeout=30)) as web:
        web.request("POST", "/", body, headers | {"Content-Type": "application/x-www-form-urlencoded"})
        (posted := web.getresponse()).read()
        done["posted"] = time.monotonic()
        if posted.status != 302:
            sys.exit(f"The launch was answered with {posted.status}, so there is no figure.")
        web.request("GET", posted.headers["Location"], headers=headers)
        run = re.findall(rb'id="tile-(\d+)"', web.getresponse().read())[0].decode()
        done["page"] = time.monotonic()
    origin = f"http://127.0.0.1:{site.port}"
    address = f"ws://127.0.0.1:{site.port}/ws/events/?after={run}:0"
    with connect(address, origin=origin, additional_headers=headers, proxy=None) as socket:
        done["socket"], seen = time.monotonic(), {}
        while "finished" not in seen:
            for event in json.loads(socket.recv(timeout=60))["events"]:
                seen.setdefault(event["kind"], (time.monotonic(), event["data"]))
    if "stdout" not in seen or seen["started"][1]["start_kind"] != start:
        sys.exit(f"Run {run} was no {start} start with output, so there is no figure.")
    return {part: (at - began) * 1000 for part, at in (done | {OUTPUT: seen["stdout"][0]}).items()}


async def plain_ms(runtime: Runtime) -> dict[str, float]:
    return {OUTPUT: await docker_run_ms(runtime)}


async def after_rest(runtime: Runtime, sampler) -> dict[str, float]:
    """So that no sample pays for the one before it."""
    await at_rest(runtime)
    return await sampler()


async def measure(site: Site, samples: int) -> dict[str, dict[str, Spread]]:
    cookies = Visitor(site).cookies
    async with Runtime(site.data_dir) as runtime:
        await runtime.ready("docker")
        samplers = {" ".join(way): partial(asyncio.to_thread, launch_ms, site, cookies, *way) for way in TARGETS}
        samplers[DOCKER_RUN] = partial(plain_ms, runtime)
        rested = {name: partial(after_rest, runtime, sampler) for name, sampler in samplers.items()}
        await in_turns(rested, 1)  # The first of each loads code and templates.
        taken = await in_turns(rested, samples)
    return {name: {part: Spread.of([one[part] for one in ms]) for part in ms[0]} for name, ms in taken.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20, choices=range(1, 201), metavar="1..200")
    samples = parser.parse_args().samples
    with Site(TESTS_DIR / "launch-delay", environment=SETTINGS, timeout_s=600) as site:
        parts = asyncio.run(measure(site, samples))
    spreads = {name: way.pop(OUTPUT) for name, way in parts.items()}
    limits = {" ".join(way): limit for way, limit in TARGETS.items()}
    ratios = {name: spreads[name].median / spreads[DOCKER_RUN].median for name in limits}
    missed = [name for name, limit in limits.items() if ratios[name] > limit]
    for name, spread in spreads.items():
        line = f"{name}: median {spread.median:.0f} ms, p95 {spread.p95:.0f} ms, n = {spread.n}."
        if name in limits:
            line += f" {ratios[name]:.2f} of docker run; {limits[name]} is {'MISSED' if name in missed else 'met'}."
        print(line, *(f"{part} at {at.median:.0f} ms" for part, at in parts[name].items()), sep="\n  ")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
