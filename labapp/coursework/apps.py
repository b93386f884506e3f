from django.apps import AppConfig
from django.db.models.signals import post_migrate


class CourseworkConfig(AppConfig):
    name = "labapp.coursework"

    def ready(self) -> None:
        from labapp.courses.matching import seats_merging
        from labapp.coursework.merging import move_coursework
        from labapp.coursework.upgrade import upgrade_scores

        seats_merging.connect(move_coursework)
        post_migrate.connect(upgrade_scores, sender=self)
