from django.apps import AppConfig


class LtiConfig(AppConfig):
    name = "labapp.lti"

    def ready(self) -> None:
        from labapp.accounts.revoking import access_revoked
        from labapp.coursework.grading import work_rescored
        from labapp.lti.models import revoke_connections
        from labapp.lti.scores.outbox import queue_score

        access_revoked.connect(revoke_connections)
        work_rescored.connect(queue_score)
