from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("courses", "0006_tokens"),
    ]

    operations = [
        migrations.AddField(
            model_name="enrolment",
            name="lti_subject",
            field=models.CharField(blank=True, db_default="", default="", max_length=255),
        ),
    ]
