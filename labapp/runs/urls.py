from django.urls import path
from django.views.generic import TemplateView

_page = TemplateView.as_view(template_name="base.html")
urlpatterns = [
    path("", _page, name="new-launch"),
    path("history/", _page, name="history"),
    path("launches/<int:pk>/", _page, name="launch"),
    path("runs/<int:pk>/", _page, name="run"),
]
