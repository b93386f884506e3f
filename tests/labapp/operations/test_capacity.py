from datetime import timedelta

from labapp.runs.models import Run

SECONDS = {"none": 1, "docker": 2, "gvisor": 4, "wasm": 1}


def test_the_admin_page_works_out_a_classs_wait_from_measured_runs_alone(client, heartbeat, make_run, instructor):
    instructor.is_staff = True
    instructor.save()
    client.force_login(instructor)

    def estimate(**asked):
        return client.get("/administration/", asked).context["estimate"]

    for provider, seconds in SECONDS.items():
        assert estimate()["capacity"] is None
        run = make_run(instructor, provider, task="first-look")
        Run.objects.filter(pk=run.pk).update(finished_at=run.started_at + timedelta(seconds=seconds))
    assert (estimate()["wait_s"], estimate()["cores"]) == (60 * 16 / 2, 8)
    assert (estimate(students=31, minutes=1)["wait_s"], estimate(students=31, minutes=1)["cores"]) == (248, 9)
    assert "students" in estimate(students="9" * 30)["form"].errors
