from django.apps import AppConfig


class ApiConfig(AppConfig):
    name = "labapp.api"

    def ready(self) -> None:
        from labapp.accounts.revoking import access_revoked
        from labapp.api.models import revoke_tokens

        access_revoked.connect(revoke_tokens)
