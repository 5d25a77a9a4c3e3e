"""Record a crossed study of three groups and two passes through the fake lab. Usage: record_study.py DIR PEOPLE"""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from fakes import FakeLab, calibrated, sit

from valencelab.experiments.study import creation, enrolment, recording
from valencelab.stimuli.study import PRESETS

root, people = Path(sys.argv[1]), int(sys.argv[2])
os.environ["VALENCELAB_HOME"] = f"{root}-home"
calibrated()
belief = PRESETS["crossed"]["belief"] | {"passes": [["ebr", "e1", "br", "relief"], ["e2"]]}
questions = {"relief": {"text": "How relieved are you?", "ends": ["Not at all", "Very"]}}
settings = PRESETS["crossed"] | {"belief": belief, "questions": questions}
folder = creation.create_study(root, seed=people, groups=["a", "b", "c"], **settings)
study = folder.settings()

# A run that is saved only at its two ends gives the same files, many times sooner.
save = recording.Recording.save
recording.Recording.save = lambda self: save(self) if not self.trials or self.record.status != "started" else None

for _ in range(people):
    name = enrolment.enrol(folder).participant
    for task in study.tasks:
        record, _ = sit(folder, task, name, lab=FakeLab(study, seed=name), auto=True)
        assert record.status == "complete"
