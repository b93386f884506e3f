"""Password hashing that a whole class can wait for at once."""

import os
import threading

from django.contrib.auth.hashers import Argon2PasswordHasher

# More at once would end no sooner, and each holds its memory meanwhile.
_turns = threading.BoundedSemaphore(os.cpu_count() or 1)


class PasswordHasher(Argon2PasswordHasher):
    """Argon2id at OWASP's recommended minimum."""

    memory_cost = 19 * 1024
    time_cost = 2
    parallelism = 1

    def encode(self, password: str, salt: str) -> str:
        with _turns:
            return super().encode(password, salt)

    def verify(self, password: str, encoded: str) -> bool:
        with _turns:
            return super().verify(password, encoded)
