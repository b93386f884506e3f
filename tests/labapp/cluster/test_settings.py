"""What `web` and `runner` make of their settings."""

import pytest

from labapp.cli.console import CommandError
from labapp.cli.site import checks
from labapp.cli.site.runner_name import claim_name
from labapp.config import stores
from sandboxes.policy.posture import InputError
from tests.live import free_port, lab

SECRET = "s3cret"


def test_a_database_address_is_read_as_it_was_escaped(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", " postgresql://lab:$a%2Fb%40c+d@db.test:6432/the%20lab?sslmode=require\n")
    entry = stores.database_settings(tmp_path)

    assert [entry[part] for part in ("USER", "PASSWORD", "HOST", "PORT")] == ["lab", "$a/b@c+d", "db.test", 6432]
    assert (entry["NAME"], entry["OPTIONS"]["sslmode"]) == ("the lab", "require")


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DATABASE_URL", "sqlite:////lab.sqlite3", "PostgreSQL"),
        ("DATABASE_URL", f"postgres://lab:{SECRET}@db.test", "names no database"),
        ("DATABASE_URL", f"postgres://lab:{SECRET}/x@db.test/lab", "%2F"),
        ("DATABASE_URL", f"postgres://lab:12/{SECRET}@db.test/lab", "%2F"),
        ("LAB_REDIS_URL", f"http://:{SECRET}@redis.test", "redis://"),
        ("LAB_REDIS_URL", f"redis://:{SECRET}#x@redis.test", "%23"),
        ("LAB_REDIS_URL", "redis://redis.test", "no password"),
        ("LAB_SECRET_KEY", SECRET, "32 characters"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError) as refusal:
        checks.check_all(stores.postgres_settings, stores.redis_url, checks.check_secret_key)

    assert said in refusal.value.problems[name]
    assert SECRET not in str(refusal.value)


def test_a_runner_keeps_its_name_and_its_folder(tmp_path):
    one, other, restarted = (tmp_path / name for name in "abc")
    for folder in (one, other, restarted):
        folder.mkdir()
    name = claim_name(one)
    (restarted / "runner-name").write_bytes((one / "runner-name").read_bytes())

    assert claim_name(restarted) == name != claim_name(other)
    with pytest.raises(CommandError, match="already uses"):
        claim_name(one)


@pytest.mark.slow
def test_all_that_is_missing_is_named_at_once():
    for role, more in (("web", ["LAB_SECRET_KEY"]), ("runner", [])):
        done = lab(role)
        named = [line.split(": ")[1] for line in done.stderr.splitlines() if line.startswith("error: ")]
        assert (done.returncode, named) == (2, ["DATABASE_URL", "LAB_REDIS_URL", *more])


@pytest.mark.slow
def test_a_server_that_refuses_or_is_silent_is_named(monkeypatch, postgres_url, redis_url):
    def refusal(name, value, reach, *arguments):
        monkeypatch.setenv(name, value)
        with pytest.raises((InputError, CommandError)) as error:
            reach(*arguments)
        return str(error.value)

    monkeypatch.setattr(checks, "ANSWER_WAIT_S", 0)
    database = ("DATABASE_URL", postgres_url, checks.reach_postgres)
    assert "max_connections is 100" in refusal(*database, 101)
    checks.reach_postgres(100)
    for url, said in (
        (postgres_url.replace("@", "x@"), "password authentication failed"),
        (postgres_url + "x", "does not exist"),
        (postgres_url + "?colour=red", "colour"),
        (f"postgres://lab:x@127.0.0.1:{free_port()}/lab", "did not answer"),
    ):
        assert said in refusal("DATABASE_URL", url, checks.reach_postgres)
    assert "refused its password" in refusal("LAB_REDIS_URL", redis_url.replace("@", "x@"), checks.reach_redis)
    assert "did not answer" in refusal("LAB_REDIS_URL", f"redis://:x@127.0.0.1:{free_port()}", checks.reach_redis)

    monkeypatch.setattr(checks.time, "time", lambda clock=checks.time.time: clock() + 60)
    assert "60 s ahead" in refusal(*database)
