from django.apps.registry import Apps
from django.db import migrations


def make_first_administrator(apps: Apps, _: object) -> None:
    """Every lab began with this account, so no one else can have taken its name."""
    apps.get_model("accounts", "User").objects.filter(username="instructor").update(is_staff=True)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_links")]
    operations = [migrations.RunPython(make_first_administrator, migrations.RunPython.noop)]
