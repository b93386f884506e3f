from django.utils import timezone

from labapp.config.prepared import Prepared
from labapp.runs.models import Launch


def test_it_is_built_once_and_answers_as_the_orm_does(student, classmate):
    built = []

    def query(title, owner, before):
        built.append(title)
        return Launch.objects.filter(created_at__lte=before, kind="grid", owner=owner).exclude(title=title)

    titles = ["100%", "%s", "' OR 1=1 --"]
    for owner in (student, classmate):
        Launch.objects.bulk_create(Launch(owner=owner, title=title, tasks={title: [1]}) for title in titles)
    prepared, now = Prepared(query), timezone.now()
    asked = [(title, owner.pk, now) for title in titles for owner in (student, classmate)]
    answers = [prepared(*arguments) for arguments in asked]

    assert len(built) == 1
    for arguments, answer in zip(asked, answers, strict=True):
        assert len(answer) == 2
        assert [(row, row.tasks, row.created_at) for row in answer] == [
            (row, row.tasks, row.created_at) for row in query(*arguments)
        ]
