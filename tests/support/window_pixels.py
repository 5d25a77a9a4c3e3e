"""Saves what the real window holds during each flash. Usage: window_pixels.py STUDY OUT ID..."""

import sys
from pathlib import Path

from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.devices.lab import Lab
from valencelab.experiments.devices.window import Window
from valencelab.experiments.sitting.sequence import run_sitting
from valencelab.experiments.study.admission import Request
from valencelab.experiments.tasks import SCRIPTS

study, out = Path(sys.argv[1]), Path(sys.argv[2])
show, flashes = Window.show, []


def filmed(window, scene):
    if scene.kind == "gabor" and scene.elements not in flashes:
        flashes.append(scene.elements)
        window._draw(scene)
        window._window.getMovieFrame("back").save(out / f"{len(flashes)}.png")
    return show(window, scene)


Window.show = filmed
for participant in sys.argv[3:]:
    run_sitting(Request("judgement", StudyFolder(study), participant, pilot=True, auto=True), Lab(), SCRIPTS)
