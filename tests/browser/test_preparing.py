"""Heavy providers on a real site, from their builds to their first runs."""

import pytest
from playwright.sync_api import expect

from sandboxes.machine.layout import Layout
from sandboxes.machine.locks import try_lock
from tests.browser.steps import click_launch, open_run, until_finished
from tests.live import Site, lab


@pytest.mark.slow
def test_a_provider_becomes_launchable_on_an_open_page(open_page, new_data_dir, lab_data_dir):
    if not any(Layout(lab_data_dir).cache_dir.glob("vm-*")):  # Built there, it serves the other tests too.
        lab("run", "--task", "hello", "--provider", "microvm", "--posture", "open")
    data_dir = new_data_dir(heavy=["vm"])
    # The build is in the cache, and cannot be taken from there until this lock is let go.
    with (
        try_lock(Layout(data_dir).cache_dir / "vm.lock") as held,
        Site(data_dir, environment={"LAB_PROVIDERS": "none,microvm"}) as site,
    ):
        assert "Preparing    microvm" in site.output
        page = open_page(site=site)
        page.goto("/?task=hello&posture=defensive&provider=microvm")
        microvm = page.locator("[name=provider][value=microvm]")
        expect(microvm).to_be_disabled()
        expect(page.locator(".rung", has=microvm)).to_contain_text("Preparing")
        page.locator("[name=provider][value=none]").check()

        held.close()
        expect(microvm).to_be_checked()
        page.get_by_label("Restore a snapshot").check()
        click_launch(page)
        until_finished(page)
        expect(page.locator(".tile .badge")).to_have_text(["Completed"] * 2)
        open_run(page, "microvm/defensive")
        expect(page.locator(".stats").first).to_contain_text("Restored start")
        expect(page.locator('#lanes [data-signal="syscall"]')).to_have_class("unseen")


@pytest.mark.slow
def test_podman_and_v8_play_the_default_task_and_stand_on_the_chart(open_page, new_data_dir):
    with Site(new_data_dir(), environment={"LAB_PROVIDERS": "podman,v8", "LAB_BASELINE": ""}) as site:
        page = open_page(site=site)
        page.goto("/?provider=podman&provider=v8")
        expect(page.locator("[name=provider]:checked")).to_have_count(2)
        click_launch(page)
        until_finished(page)
        expect(page.locator(".tile .badge")).to_have_text(["Completed"] * 4)
        for name in ("podman", "v8"):
            expect(page.locator(f'[data-run="{name}/open"]')).to_contain_text("5 breached")
            expect(page.locator(f'[data-run="{name}/defensive"]')).to_contain_text("6 contained")
        page.goto("/tradeoff/")
        for title in ("Podman", "V8 isolate"):
            expect(page.locator("#chart")).to_contain_text(title)
