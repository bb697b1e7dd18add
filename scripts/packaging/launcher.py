#!python
"""Starts the `covey` program of a wheel, which lies beside the libraries that it needs.

The launcher that auditwheel writes does not find it after `pip install --user`.
"""

import os
import signal
import sys

# Python ignores SIGPIPE, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
for folder in sys.path:
    program = os.path.join(folder, "covey.scripts", "covey")
    if os.path.exists(program):
        os.execv(program, sys.argv)
sys.exit(f"covey: error: the covey package is not installed for {sys.executable}")
