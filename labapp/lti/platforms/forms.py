from typing import Any

from django import forms

from labapp.lti.addresses import origin_of
from labapp.lti.models import Platform

MAX_OTHER_URLS = 20


def _check_address(url: str) -> None:
    if not origin_of(url):
        raise forms.ValidationError("Give a whole https address, such as https://lms.example.edu/.")


class PlatformForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Platform
        fields = ("name", "issuer", "client_id", "auth_url", "token_url", "keys_url", "other_urls", "audience")
        labels = {  # noqa: RUF012
            "name": "What your people call it",
            "issuer": "Issuer, or platform ID",
            "client_id": "Client ID",
            "auth_url": "Authentication URL",
            "token_url": "Access token URL",
            "keys_url": "Public keyset URL",
            "other_urls": "Where its courses are, if that is elsewhere",
            "audience": "Audience, if it gives one",
        }
        help_texts = {  # noqa: RUF012
            "other_urls": "One address on each line. The lab sends grades only to the hosts on this form."
        }
        widgets = {"other_urls": forms.Textarea({"rows": 2})}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("auth_url", "token_url", "keys_url"):
            self.fields[name].validators.append(_check_address)

    def clean_other_urls(self) -> str:
        urls = self.cleaned_data["other_urls"].replace(",", " ").split()
        if len(urls) > MAX_OTHER_URLS:
            raise forms.ValidationError(f"Give at most {MAX_OTHER_URLS}.")
        for url in urls:
            _check_address(url)
        return "\n".join(map(origin_of, urls))
