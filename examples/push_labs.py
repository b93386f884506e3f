"""Makes a course's scenarios and labs those of a folder, such as a git checkout.

    LAB_URL=https://lab.example.edu LAB_TOKEN=... python push_labs.py COURSE_ID FOLDER

It reads FOLDER/scenarios/*.yaml, and then FOLDER/labs/*.yaml, which may name them. It exits with 1 if any is refused.
"""

import os
import sys
from pathlib import Path

import requests


def push(course_id: str, folder: Path) -> bool:
    course = f"{os.environ['LAB_URL'].rstrip('/')}/api/v1/courses/{course_id}"
    headers = {"Authorization": f"Bearer {os.environ['LAB_TOKEN']}"}
    files = [file for kind in ("scenarios", "labs") for file in sorted(folder.glob(f"{kind}/*.yaml"))]
    if not files:
        sys.exit(f"{folder} has no scenarios/*.yaml or labs/*.yaml")
    refused = 0
    for file in files:
        body = {"source": file.read_text("utf-8")}
        response = requests.post(f"{course}/{file.parent.name}", json=body, headers=headers, timeout=60)
        if response.ok:
            print(f"{file}: saved as {response.json()['name']}")
        else:
            refused += 1
            print(f"{file}: {response.json()['detail']}", file=sys.stderr)
    return not refused


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(0 if push(sys.argv[1], Path(sys.argv[2])) else 1)
