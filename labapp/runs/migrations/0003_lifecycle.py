from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0002_quotas"),
        ("runs", "0002_start_kind"),
    ]

    operations = [
        migrations.AlterField(
            "launch",
            "kind",
            models.CharField(
                choices=[("grid", "Grid"), ("flags", "Flags"), ("terminal", "Terminal")], default="grid", max_length=20
            ),
        ),
        migrations.AlterField(
            "run",
            "start_kind",
            models.CharField(
                choices=[("cold", "Cold"), ("warm", "Warm"), ("restored", "Restored")],
                db_default="cold",
                default="cold",
                max_length=20,
            ),
        ),
        migrations.AddField(
            "run",
            "course",
            models.ForeignKey(
                db_index=False, null=True, on_delete=models.SET_NULL, related_name="runs", to="courses.course"
            ),
        ),
        migrations.AddField("run", "is_suspended", models.BooleanField(db_default=False, default=False)),
        migrations.AddField("run", "held_for", models.CharField(blank=True, db_default="", default="", max_length=200)),
        migrations.AddField("run", "charged_cpu_s", models.FloatField(db_default=0, default=0)),
        migrations.AddIndex(
            "run", models.Index(fields=["course", "started_at", "owner", "charged_cpu_s"], name="run_charges")
        ),
    ]
