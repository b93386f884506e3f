from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_model"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="unmodelled",
            field=models.JSONField(null=True),
        ),
    ]
