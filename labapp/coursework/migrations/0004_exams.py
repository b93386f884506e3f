from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("coursework", "0003_hints"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="exam_minutes",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="extension",
            name="extra_minutes",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="work",
            name="ends_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="work",
            name="handed_in_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="work",
            name="started_at",
            field=models.DateTimeField(null=True),
        ),
    ]
