import pytest

from tests.labapp.coursework.classroom import Classroom


@pytest.fixture
def room(db, client, heartbeat):
    """Each step allows one attempt, and the client is signed in as the instructor."""
    room = Classroom(attempts=1)
    client.force_login(room.instructor.user)
    return room
