import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("runner", models.CharField(max_length=100, unique=True)),
                ("alive_until", models.DateTimeField()),
                ("slots", models.PositiveIntegerField()),
                ("free_disk_mb", models.PositiveBigIntegerField()),
                ("preparing", models.CharField(blank=True, max_length=200)),
                ("providers", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Launch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(choices=[("grid", "Grid"), ("flags", "Flags")], default="grid", max_length=20),
                ),
                ("title", models.CharField(max_length=200)),
                ("tasks", models.JSONField()),
                ("via_proxy", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="launches",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task_name", models.CharField(max_length=100)),
                ("provider", models.CharField(max_length=40)),
                ("posture_name", models.CharField(max_length=100)),
                ("posture_values", models.JSONField()),
                ("trial_base", models.CharField(blank=True, max_length=20)),
                ("trial_flag", models.CharField(blank=True, max_length=40)),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("finished", "Finished")],
                        default="queued",
                        max_length=20,
                    ),
                ),
                ("priority", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("runner", models.CharField(blank=True, max_length=100)),
                ("lease_until", models.DateTimeField(null=True)),
                ("cancel_requested", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("step", models.PositiveIntegerField(default=0)),
                ("outcome", models.CharField(blank=True, max_length=20)),
                ("results", models.TextField(default="{}")),
                ("details", models.TextField(default="{}")),
                (
                    "launch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="runs.launch"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="StoredEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.PositiveIntegerField()),
                ("line", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ("seq",),
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "priority", "id"], name="run_line"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner", "provider", "-id"], name="run_latest_by_provider"),
        ),
        migrations.AddConstraint(
            model_name="storedevent",
            constraint=models.UniqueConstraint(fields=("run", "seq"), name="one_event_per_number"),
        ),
    ]
