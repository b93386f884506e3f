from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="start_kind",
            field=models.CharField(
                choices=[("cold", "Cold"), ("restored", "Restored")], db_default="cold", default="cold", max_length=20
            ),
        ),
    ]
