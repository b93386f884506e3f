"""Reads a page's forms, and sends them as a browser would."""

from copy import deepcopy
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.test import Client


@dataclass
class PageForm:
    action: str
    fields: dict = field(default_factory=dict)
    editable: set = field(default_factory=set)

    def send(self, client, **typed):
        return client.post(self.action, self.fields | typed)


class _FormReader(HTMLParser):
    def __init__(self, address):
        super().__init__()
        self.address, self.forms, self.form, self.select, self.textarea = address, [], None, None, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "form" and attrs.get("method") == "post":
            self.forms.append(PageForm(urljoin(self.address, attrs.get("action", ""))))
            self.form = self.forms[-1]
        elif self.form and tag == "option" and self.select:
            if "selected" in attrs or self.select not in self.form.fields:
                self.form.fields[self.select] = [attrs["value"]]
        elif self.form and name and tag in ("input", "select", "textarea"):
            self.form.editable |= set() if kind == "hidden" else {name}
            if tag == "select":
                self.select = name
            elif tag == "textarea":
                self.textarea, self.form.fields[name] = name, [""]
            elif kind not in ("checkbox", "radio", "file"):
                self.form.fields.setdefault(name, []).append(attrs.get("value", ""))
            elif "checked" in attrs:
                self.form.fields.setdefault(name, []).append(attrs.get("value", "on"))

    def handle_data(self, data):
        if self.textarea:
            self.form.fields[self.textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("form", "select", "textarea"):
            setattr(self, tag, None)


def forms_of(page):
    reader = _FormReader(page.wsgi_request.get_full_path())
    reader.feed(page.text)
    return reader.forms


def form_with(page, name):
    return next(form for form in forms_of(page) if name in form.editable | form.fields.keys())


def browser_of(user=None):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    if user:
        client.force_login(user)
    return client


def with_cookies_of(client):
    """The same browser, as it is before the next response reaches it."""
    twin = browser_of()
    twin.cookies = deepcopy(client.cookies)
    return twin
