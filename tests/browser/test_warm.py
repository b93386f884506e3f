"""A warm start on a real site, from the Launch page to Ctrl-C."""

import pytest
from playwright.sync_api import expect

from sandboxes.machine.layout import Layout
from sandboxes.policy.presets import PRESETS
from tests.browser.steps import click_launch, until_finished
from tests.live import Site, wait_for


@pytest.mark.slow
def test_the_first_warm_click_is_warm_and_ctrl_c_leaves_no_pool(open_page, new_data_dir):
    layout = Layout(new_data_dir())
    with Site(layout.data_dir, environment={"LAB_PROVIDERS": "docker", "LAB_POOL_MB": ""}) as site:
        page = open_page(site=site)
        page.goto("/?task=hello&provider=docker&posture=open&posture=defensive")
        expect(page.get_by_label("Restore a snapshot")).to_be_hidden()
        page.get_by_role("radio", name="Warm").check()
        wait_for(lambda: len(list(layout.stages_dir.iterdir())) > len(PRESETS), "the pool's sandboxes")
        click_launch(page)
        until_finished(page)
        expect(page.locator(".tile .tag")).to_have_text(["warm"] * 2)

        assert site.stop() == 0
        assert not layout.runtime_dir.exists()
        assert "WARNING" not in (layout.data_dir / "logs/runner.log").read_text()
