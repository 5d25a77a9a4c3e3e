"""Writing a result into its output folder."""

from ..rendering import templates
from ..store.output import OutputFolder
from ..study.result import StudyResult
from ..workers import Progress, in_the_background
from . import figures, study_pages
from .names import person_page
from .person_page import only_persons_files, person_pages


def write(result: StudyResult, out: OutputFolder, progress: Progress) -> None:
    """Save the tables with one person's page, or with the study's report, its manuscript and everyone's page."""
    if len(result.people) == 1:
        for name, content in only_persons_files(result, _study_page(result, out)).items():
            out.add(name, content)
        _add_tables(result, out)
    elif result.blind:
        _add_tables(result, out)
        for name, page in person_pages(result):
            out.add(person_page(name), page)
        out.add("report.html", study_pages.blind_report(result))
    else:
        with in_the_background(figures.drawing_jobs(result)) as drawings:
            _add_tables(result, out)
            for done, (name, page) in enumerate(person_pages(result)):
                progress("Writing each person's report", done, len(result.people))
                out.add(person_page(name), page)
            progress("Writing the report", 0, 1)
            templates.load("report", *(task.task.name for task in result.tasks))
            drawn = figures.gathered(result, drawings)
        from ..rendering import word  # imported late, so that one person's page does not wait for it

        manuscript = study_pages.manuscript(result, drawn)
        out.add("manuscript.html", manuscript)
        out.add("manuscript.docx", word.document(manuscript))
        out.add("report.html", study_pages.report(result, drawn))
        for name, content in drawn.files.items():
            out.add(f"figures/{name}", content)
    out.save()


def _add_tables(result: StudyResult, out: OutputFolder) -> None:
    for name, table in result.tables.items():
        out.table(name, table)


def _study_page(result: StudyResult, out: OutputFolder) -> str:
    """The link from a run's page to the study's report, or "" unless both are where the launcher puts them."""
    for source in result.dataset.sources:
        folder = source.snapshot.folder
        if out.root.resolve().parent == folder.reports and (folder.root / "results" / "report.html").is_file():
            return "../../results/report.html"
    return ""
