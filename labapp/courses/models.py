from django.db import models

from labapp.accounts.models import User


class Course(models.Model):
    title = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.title


class Role(models.TextChoices):
    INSTRUCTOR = "instructor"
    STUDENT = "student"


class Enrolment(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="enrolments")
    user = models.ForeignKey(User, models.CASCADE, related_name="enrolments")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["course", "user"], name="one_role_per_course"),)

    def __str__(self) -> str:
        return f"{self.user}, {self.role} in {self.course}"


def students_of(instructor: User) -> models.QuerySet[User]:
    taught = Enrolment.objects.filter(user=instructor, role=Role.INSTRUCTOR).values("course")
    return User.objects.filter(pk__in=Enrolment.objects.filter(course__in=taught, role=Role.STUDENT).values("user"))
