"""The tests' database treats threads as a lab's does, or tests with a live server would fail by chance."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth import get_user_model
from django.db import connection, transaction


def count_users():
    try:
        return get_user_model().objects.count()
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_a_thread_reads_while_another_writes():
    with ThreadPoolExecutor() as threads, transaction.atomic():
        get_user_model().objects.create(username="unsaved")
        assert threads.submit(count_users).result(20) == 0
