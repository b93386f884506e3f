from django.contrib.auth.models import AbstractUser


class User(AbstractUser):
    """Signs in by username. The e-mail address is optional, since some rosters have none."""
