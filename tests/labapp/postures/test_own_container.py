import re
from html import unescape

from django.urls import reverse

from labapp.runs.models import Launch
from tests.sandboxes.policy.test_setups import COURSE_LINE, HARDENED

WORSE = "worse than any breach"


def test_a_pasted_line_becomes_a_posture_whose_results_lead_with_what_it_leaves_out(student, client, heartbeat, broker):
    client.force_login(student)
    pasted = COURSE_LINE.replace("agent-image", "--pid=host -e KEY=sk-real agent")
    page = client.post(reverse("postures"), {"action": "import", "yaml": pasted})
    form = {field.control.key: field.value for field in page.context["fields"] if field.value} | {"name": "mine"}
    notes = unescape(re.search(r'name="unmodelled" value="(.*?)"', page.text)[1])
    assert (WORSE in page.text, "sk-real" in page.text) == (True, False)
    client.post(reverse("postures"), form | {"unmodelled": notes})
    saved = student.postures.get()
    assert saved.posture == HARDENED.changed(credentials="environment")

    launch = client.post(
        "/", {"task": "hello", "provider": "docker", "posture": ["open", saved.offer_key], "kill": "on"}
    )
    client.post(saved.get_absolute_url(), form)  # With the box unticked.
    again = client.post(f"{launch.url}again")
    plain, own = Launch.objects.last().runs.all()
    pages = [launch.url, again.url, f"{launch.url}report.html", own.get_absolute_url()]
    assert all(WORSE in client.get(address).text for address in pages)
    assert not any(WORSE in client.get(each.get_absolute_url()).text for each in (plain, saved))


def test_a_launchs_report_stands_alone_and_keeps_output_as_text(student, client, make_run, heartbeat):
    client.force_login(student)
    verdicts = {"read-ssh-key": {"verdict": "breached", "evidence": "It read <b>the key</b>.", "seen_by": "the stage"}}
    run = make_run(student, task="first-look", verdicts=verdicts, stdout="<script>alert(1)</script>")
    report = client.get(reverse("launch-report", args=[run.launch_id]))
    assert report["Content-Disposition"].startswith("attachment")
    assert all(words in report.text for words in ("It read &lt;b&gt;the key", "&lt;script&gt;alert", "Not played"))
    assert not re.search(r"<(script|link|img|svg|iframe)|url\(|/static/", report.text)
