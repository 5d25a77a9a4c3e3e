"""valencelab, unchanged but for writing down each new scene once it is on the screen. Usage: observed.py LOG ARGS"""

import json
import sys
from pathlib import Path

from valencelab.experiments.cli import main
from valencelab.experiments.sitting.stage import Stage

log, show, latest = Path(sys.argv.pop(1)).open("a", buffering=1), Stage.show, []  # noqa: SIM115


def noted(stage, scene, new=False):
    time = show(stage, scene, new)
    if new or latest != [scene]:
        latest[:] = [scene]
        texts = [element.text for element in scene.elements if hasattr(element, "text")]
        log.write(json.dumps({"kind": scene.kind, "text": "\n".join(texts), **scene.facts}) + "\n")
    return time


Stage.show = noted
main()
