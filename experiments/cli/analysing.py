"""The commands that fit, simulate, plan and export."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...stimuli.errors import UserError
from . import shared
from .shared import HERE, OutDir, Pilots, StudyDir, TaskName, say

app = typer.Typer()
PopulationValues = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A value of the population, as sd_A=0.15.")
]
PilotFit = Annotated[Path | None, typer.Option(metavar="DIR", help="Take the population from what `fit` wrote there.")]
Models = Annotated[Path | None, typer.Option(metavar="FILE.py", help="Run this file, and add the models in it.")]
Seed = Annotated[int, typer.Option(min=0)]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="By default one for each core.")]
Contrast = Annotated[
    str | None,
    typer.Option(
        metavar="C", help="mean, group, visit, condition, group:visit, group:condition or a covariate's name."
    ),
]
Dropout = Annotated[float, typer.Option(help="The share of people lost after each visit.")]


def _repeatable(metavar: str, meaning: str) -> object:
    return typer.Option(metavar=metavar, help=f"{meaning} It can be given several times.")


@app.command()
def fit(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Study folders, or CSV or .xlsx files.")],
    out: OutDir,
    include_pilots: Pilots = False,
    models: Models = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For files: use this study's plan of analysis.")
    ] = None,
    covariates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of the study's covariates.csv.")
    ] = None,
    contrast: Contrast = None,
    adjust: Annotated[list[str] | None, _repeatable("NAME", "A covariate to allow for, or baseline.")] = None,
    separate_priors: Annotated[
        bool, typer.Option("--separate-priors", help="Add the second paper's own group tests, which decide no claim.")
    ] = False,
    leave_out_unusable: Annotated[
        bool | None,
        typer.Option("--leave-out-unusable/--keep-unusable", help="By default as the study says. Files keep them."),
    ] = None,
    unblind: Annotated[
        bool, typer.Option("--unblind", help="Show a blind study's groups and outcomes, and log the date.")
    ] = False,
    column: Annotated[list[str] | None, _repeatable("OURS=THEIRS", "As participant=subject.")] = None,
    where: Annotated[list[str] | None, _repeatable("COLUMN=VALUE", "Only rows that have this value.")] = None,
    value: Annotated[list[str] | None, _repeatable("COLUMN:THEIRS=OURS", "As choice:f=REW.")] = None,
    missing: Annotated[list[str] | None, _repeatable("CODE", "What stands for no answer.")] = None,
    ignore: Annotated[list[str] | None, _repeatable("COLUMN", "A column to ignore.")] = None,
    scale: Annotated[str, typer.Option(metavar="LOW,HIGH", help="The ends of the answer scale; by default 1,99.")] = "",
    constant: Annotated[
        list[str] | None, _repeatable("COLUMN=VALUE", "A column that the file lacks, as win=1.")
    ] = None,
    centre: Annotated[
        list[str] | None, _repeatable("COLUMN=NUMBER", "Subtract a neutral point, before any factor.")
    ] = None,
    factor: Annotated[list[str] | None, _repeatable("COLUMN=NUMBER", "Multiply a column, as loss=-1.")] = None,
    from_name: Annotated[
        str, typer.Option(metavar="PATTERN", help='Columns in each file\'s name, as "sub-{participant}_*".')
    ] = "",
    steps: Annotated[
        str, typer.Option(metavar="STEP_COLUMN:ANSWER_COLUMN", help="For a file with a row for each estimate.")
    ] = "",
) -> None:
    """Fit the models, and write the report, figures and tables."""
    from ...analysis.workers import MOST_FOR_A_FIT, processes

    with processes(most=MOST_FOR_A_FIT), shared.progress() as advance:
        from ...analysis.api import fit
        from ...analysis.report.terminal import summary

        fitted = fit(**_arguments(context), progress=advance)
    shared.summarise(summary(fitted.result), fitted.report)
    if len(fitted.result.people) == 1:
        print("Only one person was fitted, so this is their page. A study's report and manuscript need two or more.")


@app.command()
def simulate(
    context: typer.Context,
    task: TaskName,
    participants: Annotated[int, typer.Option(metavar="N")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv")],
    seed: Seed = 1,
    study: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this study's design.")] = None,
    model: Annotated[
        str | None, typer.Option(help="The model that answers: by default m2_alpha+A, lapse, or your own primary one.")
    ] = None,
    models: Models = None,
    set: PopulationValues = None,
    effect: Annotated[float | None, typer.Option(help="A true effect, in the units of the primary outcome.")] = None,
    contrast: Contrast = None,
    dropout: Dropout = 0,
) -> None:
    """Write the trials of simulated participants."""
    from ...analysis.planning.api import simulate
    from ...analysis.planning.simulation import save

    trials = simulate(**_arguments(context, without="out"))
    save(trials, out)
    print(f"Wrote {len(trials):,} trials: {out}")


@app.command()
def recover(
    context: typer.Context,
    task: TaskName,
    out: OutDir,
    study: StudyDir = HERE,
    people: Annotated[
        int | None, typer.Option(min=1, help="In each simulated study; by default as in the paper.")
    ] = None,
    studies: Annotated[int, typer.Option(help="Simulated for each model.")] = 20,
    seed: Seed = 1,
    set: PopulationValues = None,
    pilot_fit: PilotFit = None,
    models: Models = None,
    workers: Workers = None,
) -> None:
    """Find out which parameters and models the design can recover."""
    from ...analysis.workers import processes

    with processes(workers), shared.progress() as advance:
        from ...analysis.planning.api import recover

        planned = recover(**_arguments(context), progress=advance)
    shared.summarise(planned.summary, planned.report)


@app.command()
def power(
    context: typer.Context,
    task: TaskName,
    out: OutDir,
    study: StudyDir = HERE,
    effect: Annotated[float | None, typer.Option(help="On the contrast, in the units of the primary outcome.")] = None,
    contrast: Contrast = None,
    dropout: Dropout = 0,
    people: Annotated[str, typer.Option(metavar="N,N,...", help="Sample sizes, all groups together.")] = "",
    trials: Annotated[str, typer.Option(metavar="N,N,...", help="By default half, once and twice the study's.")] = "",
    studies: Annotated[int | None, typer.Option(min=1, help="Simulated for each point: by default 200.")] = None,
    seed: Seed = 1,
    set: PopulationValues = None,
    pilot_fit: PilotFit = None,
    models: Models = None,
    workers: Workers = None,
) -> None:
    """Find the power of the primary test, and the sample size."""
    from ...analysis.workers import processes

    with processes(workers), shared.progress() as advance:
        from ...analysis.planning.api import power

        planned = power(**_arguments(context), progress=advance)
    shared.summarise(planned.summary, planned.report)


@app.command()
def preregister(out: OutDir, study: StudyDir = HERE, models: Models = None) -> None:
    """Write the study's plan as a Word document. The manuscript then lists each departure from it."""
    from ...analysis.report.preregistration import preregister

    print(f"Fill in what is highlighted, and register it with plan.json: {preregister(study, out, models=models)}")


@app.command()
def export(
    out: OutDir,
    study: StudyDir = HERE,
    bids: Annotated[bool, typer.Option("--bids", help="Make the folder a BIDS data set as well.")] = False,
    include_pilots: Pilots = False,
    include_excluded: Annotated[
        bool, typer.Option("--include-excluded", help="Keep excluded people's answers.")
    ] = False,
) -> None:
    """Write one tidy table for each task, with a codebook, fit to publish."""
    from ...analysis.lab.export import export
    from ...analysis.rendering.templates import worded

    for note in export(study, out, bids, include_pilots, include_excluded):
        say(worded(note), "! ")
    print(f"Exported to {out}")


def _arguments(context: typer.Context, without: str = "") -> dict[str, Any]:
    """The command's options as the arguments of the notebook's function, which have the same names."""
    given = {name: value for name, value in context.params.items() if value is not None and name != without}
    for name in ("scale", "people", "trials"):
        if isinstance(given.get(name), str):
            try:
                given[name] = [int(count) for count in given[name].replace(",", " ").split()]
            except ValueError:
                raise UserError(f"--{name} needs whole numbers with commas between them.") from None
    return given
