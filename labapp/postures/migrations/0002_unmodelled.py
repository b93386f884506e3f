from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("postures", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="savedposture",
            name="unmodelled",
            field=models.JSONField(default=list),
        ),
    ]
