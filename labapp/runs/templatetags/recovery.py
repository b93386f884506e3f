from django import template

from labapp.runs.results.recovery import crash_story

register = template.Library()
register.filter(crash_story)
