from django.apps import AppConfig


class CourseworkConfig(AppConfig):
    name = "labapp.coursework"

    def ready(self) -> None:
        from labapp.courses.matching import seats_merging
        from labapp.coursework.merging import move_coursework

        seats_merging.connect(move_coursework)
