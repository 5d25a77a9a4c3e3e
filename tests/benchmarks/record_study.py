"""Record a study at its default settings through the fake lab. Usage: record_study.py DIR PEOPLE lapsing|simulated

The fake lab's own observers lapse on 30% of trials, whatever the tilt, which is hard on the hierarchical fits.
"""

import os
import sys
from pathlib import Path

from fakes import FakeLab, calibrated, sit

from valencelab.experiments.study import creation, enrolment, recording

root, people, who = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
os.environ["VALENCELAB_HOME"] = f"{root}-home"
calibrated()
folder = creation.create_study(root, seed=people, groups=["a", "b"])
study = folder.settings()

# A run that is saved only at its two ends gives the same files, many times sooner.
save = recording.Recording.save
recording.Recording.save = lambda self: save(self) if not self.trials or self.record.status != "started" else None

for _ in range(people):
    name = enrolment.enrol(folder).participant
    for task in study.tasks:
        record, _ = sit(folder, task, name, lab=FakeLab(study, seed=name), auto=who == "simulated")
        assert record.status == "complete"
