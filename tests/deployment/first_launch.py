"""Runs in the Debian 13 guest. Given what `./lab up` printed, it makes the default launch, and prints its runs."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

from labapp.cli.folders import default_data_dir
from tests.labapp.cli.visitor import Visitor
from tests.live import read_banner

LAUNCH_WAIT_S = 1800
_TICKED = re.compile(r'<input[^>]* name="(task|provider|posture)"[^>]* value="([^"]+)"[^>]* checked')


def first_launch(banner):
    url, passwords = read_banner(banner)
    student = Visitor(SimpleNamespace(url=url, data_dir=default_data_dir(), passwords=passwords))
    ticked = {"task": [], "provider": [], "posture": []}
    for field, value in _TICKED.findall(student.get("/").text):
        ticked[field].append(value)
    runs = student.finished(student.launch(*ticked.values()), LAUNCH_WAIT_S)
    return [dict(run) | json.loads(run["results"]) for run in runs]


if __name__ == "__main__":
    print(json.dumps(first_launch(Path(sys.argv[1]).read_text())))
