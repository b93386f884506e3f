"""Reads what a page says of stored work. Run as a program, it reads the pages that standard input names."""

import json
import sys
from hashlib import sha256
from html.parser import HTMLParser

# The parts of a page that show results. The words around them may change from release to release.
RESULTS = {"tile-head", "tally", "assets", "verdicts", "output", "stats", "step-costs", "remarks", "total", "stepper"}
RESULTS |= {"attempt-head", "written", "sheet", "standing"}
VOID = {"area", "br", "col", "hr", "img", "input", "link", "meta", "wbr"}


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.phrases, self._open = [], []

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag not in VOID:
            self._open.append(bool(RESULTS & set((given.get("class") or "").split())))
        if any(self._open) and tag == "a" and given.get("title"):  # A verdict's evidence.
            self.phrases.append(given["title"])

    def handle_endtag(self, tag):
        if tag not in VOID and self._open:
            self._open.pop()

    def handle_data(self, text):
        if any(self._open) and text.strip():
            self.phrases.append(" ".join(text.split()))


def phrases_of(path, body):
    if path.endswith(".jsonl"):
        return [sha256(body.encode()).hexdigest()]
    reader = Reader()
    reader.feed(body)
    return reader.phrases


def main():
    import django

    django.setup()
    from django.test import Client

    from labapp.accounts.models import User

    seen = {}
    for username, paths in json.load(sys.stdin).items():
        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.get(username=username))
        seen[username] = {path: phrases_of(path, client.get(path, follow=True).text) for path in paths}
    json.dump(seen, sys.stdout)


if __name__ == "__main__":
    main()
