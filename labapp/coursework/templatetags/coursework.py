from django import template

from labapp.courses.moments import spoken
from labapp.coursework.markdown import rendered
from labapp.coursework.models import Mark

register = template.Library()
register.filter("markdown", rendered)
register.filter("spoken", spoken)
register.filter("scaled_to", Mark.scaled_to)
register.filter("points", lambda points: f"{round(points, 2):g}")
