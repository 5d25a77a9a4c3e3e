"""What `fit` and `run` print of a result."""

from ..rendering.summary import Summary, Topic
from ..rendering.templates import paragraphs, sentences, worded
from ..study.result import StudyResult, TaskResult
from .person_page import parts_by_person


def summary(result: StudyResult) -> Summary:
    """Each task's findings and cautions: one person's own, or those of the study."""
    if len(result.people) == 1:
        (parts,) = parts_by_person(result).values()
        topics = [Topic(part.title, part.findings, part.cautions) for part in parts]
    else:
        topics = [_of_task(task) for task in result.tasks]
    return Summary(topics, [worded(caution) for caution in (*result.cautions, *result.remarks)])


def _of_task(task: TaskResult) -> Topic:
    words = sentences("report/findings")
    findings = [*paragraphs(words.answers(task)), words.outcome(task)]
    cautions = [*map(worded, task.left_out), *paragraphs(words.cautions(task))]
    # A caution about the paper's own analyses is told once, with the first section of the report that has it.
    # Two whose values differ only beyond the printed digits would read alike, so they count as one.
    told = {worded(caution) for result in task.primary_cohorts for caution in result.cautions}
    for result in task.cohorts:
        for topic, records in result.paper_cautions.items():
            for text in map(worded, records):
                if text not in told:
                    told.add(text)
                    cautions.append(words.with_section(text, task, result, topic))
    return Topic(task.task.title, findings, cautions)
