"""What `fit` and `run` print of a result."""

from ..loading.tasks import TASKS
from ..rendering.summary import Summary, Topic
from ..rendering.templates import paragraphs, sentences, worded
from ..study.result import StudyResult, TaskResult
from .person_page import pages_of


def summary(result: StudyResult) -> Summary:
    """Each task's findings and cautions: one person's own, or those of the study."""
    if len(result.people) == 1:
        (page,) = pages_of(result).values()
        topics = [Topic(session.title, [session.words], []) for session in page.sessions]
        topics += [Topic(f"{part.title}: the model", part.findings, part.cautions) for part in page.parts]
    elif result.blind:
        counts = sentences("report/quality").counts
        topics = [Topic(TASKS[name].title, [counts(result, name)], []) for name in result.dataset.trials]
    else:
        topics = [_of_task(task, result) for task in result.tasks]
    return Summary(topics, [worded(caution) for caution in (*result.cautions, *result.remarks)])


def _of_task(task: TaskResult, study: StudyResult) -> Topic:
    words = sentences("report/findings")
    counts = sentences("report/quality").counts(study, task.task.name)
    findings = [*paragraphs(words.answers(task)), counts, words.outcome(task)]
    if task.measure.model in task.further_models:
        findings.append(words.guards(task))
    cautions = [*map(worded, task.left_out), *paragraphs(sentences("report/notices").cautions(task))]
    return Topic(task.task.title, findings, cautions)
