"""Uses a live site over HTTP, and reads what it stored."""

import sqlite3
from contextlib import closing

import requests

from tests.live import wait_for


class Visitor:
    def __init__(self, site, user="student", password=None):
        self._site = site
        self._session = requests.Session()
        self._session.trust_env = False
        self.post("/accounts/login/", login=user, password=password or site.passwords[user])

    @property
    def is_signed_in(self):
        return "/accounts/login/" not in self.get("/").url

    @property
    def cookies(self):
        return self._session.cookies.get_dict()

    def get(self, path):
        return self._session.get(self._site.url + path, timeout=30)

    def post(self, path, **fields):
        self.get(path)
        response = self.submit(path, **fields)
        assert response.ok, response.text
        return response

    def submit(self, path, **fields):
        """The answer may be a refusal. Several threads may call it at once."""
        token = next(cookie.value for cookie in self._session.cookies.copy() if "csrf" in cookie.name)
        return self._session.post(self._site.url + path, fields | {"csrfmiddlewaretoken": token}, timeout=30)

    def launch(self, task, providers, postures=("open",), **fields):
        """Returns the launch's number."""
        return int(self.post("/", task=task, provider=providers, posture=postures, **fields).url.split("/")[-2])

    def finished(self, launch, timeout_s=150):
        """Waits for the launch's runs."""
        runs = "select * from runs_run where launch_id = ? order by id"
        wait_for(lambda: all(run["outcome"] for run in stored(self._site, runs, launch)), f"launch {launch}", timeout_s)
        return stored(self._site, runs, launch)

    def outcomes(self, *arguments, **fields):
        return [run["outcome"] for run in self.finished(self.launch(*arguments, **fields))]


def stored(site, query, *values):
    with closing(sqlite3.connect(site.data_dir / "web/lab.sqlite3", timeout=20)) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query, values).fetchall()
