import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("coursework", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="corrections",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="assignment",
            name="needs_upgrade",
            field=models.BooleanField(default=True),  # For the assignments that there are. Later ones do not.
        ),
        migrations.AlterField(
            model_name="assignment",
            name="needs_upgrade",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="renamed_to",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.AddField(
            model_name="attempt",
            name="is_set_aside",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="attempt",
            name="replaces",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="coursework.attempt"
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="was_cancelled_midway",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="mark",
            name="out_of",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="score",
            name="unmarked",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="standing",
            field=models.CharField(
                choices=[
                    ("running", "Running"),
                    ("interrupted", "Interrupted"),
                    ("outdated", "Outdated"),
                    ("unmarked", "Unmarked"),
                    ("graded", "Graded"),
                ],
                db_index=True,
                default="running",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="score",
            name="standing",
            field=models.CharField(
                choices=[
                    ("running", "Running"),
                    ("interrupted", "Interrupted"),
                    ("outdated", "Outdated"),
                    ("unmarked", "Unmarked"),
                    ("graded", "Graded"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="ScoreChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.CharField(max_length=40)),
                ("before", models.FloatField(null=True)),
                ("after", models.FloatField(null=True)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("over_maximum", "The override was more than the step is worth."),
                            ("undecided", "Predictions that the runs did not decide had earned points."),
                            ("given_back", "The step changed after they answered, so they have the attempt back."),
                            ("unmarked", "An earlier written answer was never marked, and is now in the queue."),
                            (
                                "beyond_terms",
                                "They made an attempt past their present limit or close, and it still counts.",
                            ),
                            ("reworded", "They answered another wording, which was taken for the same question."),
                        ],
                        max_length=20,
                    ),
                ),
                ("is_read", models.BooleanField(default=False)),
                (
                    "work",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="score_changes", to="coursework.work"
                    ),
                ),
            ],
        ),
    ]
