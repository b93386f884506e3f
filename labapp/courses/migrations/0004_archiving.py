from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0003_seats"),
    ]

    operations = [
        migrations.AddField(
            model_name="course",
            name="archived_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
