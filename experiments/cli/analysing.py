"""The commands that fit, simulate, plan and export."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ...stimuli.errors import UserError
from . import shared
from .shared import HERE, OutDir, Pilots, StudyDir, TaskName, say

app = typer.Typer()
Stated = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A value of the population, as sd_A=0.15.")
]
PilotFit = Annotated[Path | None, typer.Option(metavar="DIR", help="Take the population from what `fit` wrote there.")]
Seed = Annotated[int, typer.Option(min=0)]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="By default one for each core.")]


@app.command()
def fit(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Study folders, or CSV or .xlsx files.")],
    out: OutDir,
    include_pilots: Pilots = False,
    column: Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS", help="As participant=subject.")] = None,
) -> None:
    """Fit the models, and write the report, figures and tables."""
    from ...analysis import fit

    with shared.progress() as advance:
        fitted = fit(paths, out, include_pilots, shared.pairs("--column", column), progress=advance)
    shared.summarise(fitted.parts, fitted.report, fitted.notes)


@app.command()
def simulate(
    task: TaskName,
    participants: Annotated[int, typer.Option(metavar="N")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv")],
    seed: Seed = 1,
    study: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this study's design and groups.")] = None,
    model: Annotated[str | None, typer.Option(help="The model that answers: by default m2_alpha+A, or lapse.")] = None,
    stated: Stated = None,
) -> None:
    """Write the trials of simulated participants."""
    from ...analysis import BeliefPopulation, JudgementPopulation, simulate
    from ...analysis.formats.study import Study, read_study
    from ...analysis.planning.population import assume
    from ...analysis.simulation import save

    model = model or (BeliefPopulation if task == "belief" else JudgementPopulation).model
    assumed = assume(task, read_study(study) if study else Study(seed=seed), model, _numbers(stated))
    trials = simulate(task, participants, seed, study, assumed.population)
    save(trials, out)
    print(f"Wrote {len(trials):,} trials: {out}")


@app.command()
def recover(
    task: TaskName,
    out: OutDir,
    study: StudyDir = HERE,
    people: Annotated[
        int | None, typer.Option(min=1, help="In each simulated study; by default as in the paper.")
    ] = None,
    studies: Annotated[int, typer.Option(help="Simulated for each model.")] = 20,
    seed: Seed = 1,
    stated: Stated = None,
    pilot_fit: PilotFit = None,
    workers: Workers = None,
) -> None:
    """Find out which parameters and models the design can recover."""
    from ...analysis import recover

    with shared.progress() as advance:
        planned = recover(task, study, out, people, studies, seed, _numbers(stated), pilot_fit, workers, advance)
    shared.summarise([planned.part], planned.report)


@app.command()
def power(
    task: TaskName,
    out: OutDir,
    study: StudyDir = HERE,
    effect: Annotated[
        float | None, typer.Option(help="In the primary outcome: between groups, or from its null.")
    ] = None,
    test: Annotated[
        Literal["mean", "groups"] | None, typer.Option(help="By default groups, if the study has any.")
    ] = None,
    people: Annotated[str, typer.Option(metavar="N,N,...", help="Sample sizes, all groups together.")] = "",
    trials: Annotated[str, typer.Option(metavar="N,N,...", help="By default half, once and twice the study's.")] = "",
    studies: Annotated[int | None, typer.Option(min=1, help="Simulated for each point: 1000 (belief) or 200.")] = None,
    seed: Seed = 1,
    stated: Stated = None,
    pilot_fit: PilotFit = None,
    workers: Workers = None,
) -> None:
    """Find the power of the primary test, and the sample size."""
    from ...analysis import power

    sizes = _counts("--people", people), _counts("--trials", trials)
    groups = None if test is None else test == "groups"
    with shared.progress() as advance:
        planned = power(
            task, study, out, effect, groups, *sizes, studies, seed, _numbers(stated), pilot_fit, workers, advance
        )
    shared.summarise([planned.part], planned.report)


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
    """Write one tidy table for each task, with a codebook."""
    from ...analysis.export.tidy import export

    for note in export(study, out, bids, include_pilots, include_excluded):
        say(note, "! ")
    print(f"Exported to {out}")


def _numbers(stated: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in shared.pairs("--set", stated).items()}
    except ValueError:
        raise UserError("--set needs a number with a decimal point, as sd_A=0.15.") from None


def _counts(option: str, given: str) -> list[int]:
    try:
        return [int(count) for count in given.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"{option} needs whole numbers with commas between them, as 20,40,60.") from None
