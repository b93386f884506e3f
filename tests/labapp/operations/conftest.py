import pytest

from labapp.accounts.models import User


@pytest.fixture
def administrator(db, client):
    """Signed in, and in no course."""
    client.force_login(user := User.objects.create_user("administrator", is_staff=True))
    return user
