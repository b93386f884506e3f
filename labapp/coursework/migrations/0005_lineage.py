from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("coursework", "0004_exams"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="copy_of",
            field=models.BigIntegerField(blank=True, null=True),
        ),
    ]
