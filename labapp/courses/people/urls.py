from django.urls import include, path

from labapp.courses.people import link_views, match_views, views

_people = [
    path("", views.people, name="course-people"),
    path("code", views.change_code, name="course-code"),
    path("add/", views.add_person, name="add-person"),
    path("matches/", match_views.matches, name="course-matches"),
    path("links", link_views.sheet, name="course-links"),
    path("links/mail", link_views.mail_links, name="mail-links"),
    path("links/cancel", link_views.cancel_links, name="cancel-links"),
    path("<int:seat_pk>/", views.person, name="person"),
    path("<int:seat_pk>/drop", views.drop, name="drop-person"),
    path("<int:seat_pk>/restore", views.restore, name="restore-person"),
    path("<int:seat_pk>/unmatch", views.part, name="unmatch-person"),
    path("<int:seat_pk>/link", link_views.own_link, name="person-link"),
    path("<int:seat_pk>/link/cancel", link_views.cancel_own_links, name="cancel-person-links"),
    path("<int:seat_pk>/link/mail", link_views.mail_own_link, name="mail-person-link"),
]
urlpatterns = [path("courses/<int:pk>/people/", include(_people))]
