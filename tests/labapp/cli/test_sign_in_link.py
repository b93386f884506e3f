import requests

from tests.labapp.cli.visitor import stored
from tests.live import lab


def test_an_administrator_gets_a_link_beside_a_live_site(site):
    result = lab("sign-in-link", "Instructor", data_dir=site.data_dir)

    assert result.stdout.startswith(f"{site.url}/accounts/link/"), result.stderr
    with requests.Session() as browser:
        browser.trust_env = False
        assert "For the account <b>instructor</b>" in browser.get(result.stdout.strip(), timeout=30).text

    unknown = lab("sign-in-link", "nobody", data_dir=site.data_dir)
    assert (unknown.returncode, unknown.stdout) == (2, "")
    assert "no open account is named 'nobody'" in unknown.stderr
    assert len(stored(site, "select * from accounts_accountlink")) == 1
