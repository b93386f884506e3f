from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            "course", "time_zone", models.CharField(blank=True, db_default="", default="", max_length=64)
        ),
        migrations.AddField("course", "student_sandboxes", models.PositiveIntegerField(blank=True, null=True)),
        migrations.AddField("course", "student_cpu_minutes", models.FloatField(blank=True, null=True)),
        migrations.AddField("course", "course_sandboxes", models.PositiveIntegerField(blank=True, null=True)),
        migrations.AddField("course", "course_cpu_minutes", models.FloatField(blank=True, null=True)),
    ]
