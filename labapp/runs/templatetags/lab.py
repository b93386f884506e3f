from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from labapp.runs.declared import provider_title
from labapp.runs.wording import LOOKS, amount, duration, wait
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.pricing import dollars

register = template.Library()
register.filter("ms", duration)
register.filter("provider_title", provider_title)
register.filter("wait", wait)
register.filter("usd", dollars)
register.filter("amount", amount)
register.filter("minutes", lambda seconds: amount(seconds / 60))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("img/icons.svg"), name)


@register.simple_tag
def badge(word: str) -> SafeString:
    """A verdict, an outcome or a state, told by a shape and a word as well as a colour."""
    look = LOOKS[word]
    return format_html('<span class="badge {}">{}{}</span>', look.tone, icon(look.icon), look.label)


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str, *other_prefixes: str) -> SafeString:
    url, here = reverse(route), context.request.path
    is_current = here == url or (url != "/" and here.startswith((url, *other_prefixes)))
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if is_current else "false", label)


@register.simple_tag
def plain_badge(word: str) -> SafeString:
    """With no icon, for a file that stands alone."""
    return format_html('<b class="{}">{}</b>', LOOKS[word].tone, LOOKS[word].label)


@register.filter
def tone(run_verdict: str) -> str:
    return "plain" if run_verdict == "unproven" else LOOKS[run_verdict].tone


@register.filter
def control_title(key: str) -> str:
    """What stopped a probe is a posture key, or already words."""
    return CONTROLS[key].title if key in CONTROLS else key
