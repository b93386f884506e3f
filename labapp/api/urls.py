from django.contrib.auth.decorators import login_not_required
from django.urls import path

from labapp.api import token_views
from labapp.api.root import api

_routes = api.urls
for _route in _routes[0]:
    assert _route.callback
    login_not_required(_route.callback)  # Each asks for a token instead, but for the schema and its page.

urlpatterns = [
    path("api/v1/", _routes),
    path("accounts/tokens/", token_views.tokens, name="tokens"),
    path("accounts/tokens/<int:pk>/revoke", token_views.revoke, name="revoke-token"),
]
