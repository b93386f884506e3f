import pytest

from tests.labapp.coursework.classroom import Classroom


@pytest.fixture
def room(db, client):
    """The client is signed in as its assistant."""
    room = Classroom()
    client.force_login(room.assistant.user)
    return room
