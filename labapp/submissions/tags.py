"""Takes the place of Django's `{% csrf_token %}`, so that no form can be written without an id."""

import secrets

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

ID_FIELD = "form-id"

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> str:
    """The CSRF token cannot serve as the id, since a program may send one token with many forms."""
    return format_html(
        '{}<input type="hidden" name="{}" value="{}" autocomplete="off" data-form-id>',
        CsrfTokenNode().render(context),
        ID_FIELD,
        secrets.token_hex(32),
    )
