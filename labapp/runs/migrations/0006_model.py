from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_scenarios")]

    operations = [
        migrations.AddField("run", "needs_model", models.BooleanField(db_default=False, default=False)),
        migrations.AddField("run", "charged_tokens", models.PositiveIntegerField(db_default=0, default=0)),
        migrations.AddField(
            "heartbeat", "model_name", models.CharField(blank=True, db_default="", default="", max_length=255)
        ),
        migrations.AddField("heartbeat", "model_calls", models.PositiveIntegerField(db_default=0, default=0)),
    ]
