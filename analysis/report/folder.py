"""Writing a result into its output folder."""

from ..rendering import templates
from ..store.output import OutputFolder
from ..study.result import StudyResult
from ..workers import Progress, meanwhile
from . import figures, study_pages
from .names import person_page
from .person_page import only_persons_files, person_pages


def write(result: StudyResult, out: OutputFolder, progress: Progress) -> None:
    """Save the tables with one person's page, or with the study's report, its manuscript and everyone's page."""
    if len(result.people) == 1:
        for name, content in only_persons_files(result).items():
            out.add(name, content)
        _add_tables(result, out)
    else:
        with meanwhile(figures.drawing_jobs(result)) as drawings:
            _add_tables(result, out)
            for done, (name, page) in enumerate(person_pages(result)):
                progress("Writing each person's report", done, len(result.people))
                out.add(person_page(name), page)
            progress("Writing the report", 0, 1)
            templates.load("report", *(task.task.name for task in result.tasks))
            drawn = figures.gathered(result, drawings)
        out.add("manuscript.html", study_pages.manuscript(result, drawn))
        out.add("report.html", study_pages.report(result, drawn))
        for name, content in drawn.files.items():
            out.add(f"figures/{name}", content)
    out.save()


def _add_tables(result: StudyResult, out: OutputFolder) -> None:
    for name, table in result.tables.items():
        out.table(name, table)
