from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("courses", "0005_imports")]

    operations = [migrations.AddField("course", "student_tokens", models.PositiveIntegerField(blank=True, null=True))]
