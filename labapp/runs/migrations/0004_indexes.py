from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_lifecycle")]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner", "state", "provider", "-id"], name="run_owners_latest"),
        ),
        migrations.RemoveIndex(model_name="run", name="run_latest_by_provider"),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["finished_at"], condition=models.Q(outcome="lab_error"), name="run_lab_errors"),
        ),
    ]
