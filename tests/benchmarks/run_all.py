"""Every benchmark. The ones that need a window get a virtual screen of 1920 x 1080 unless --here is given."""

import subprocess
import sys
from pathlib import Path

screen = [] if "--here" in sys.argv or sys.platform != "linux" else ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
for name in ("fits", "commands", "window"):
    subprocess.run([*screen * (name == "window"), sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
