"""Runs a command as if the disk were full. It is a module of its own so that a child process can import it."""

import resource
import sys

from upwell.cli.main import run


def run_with_small_files(arguments):
    resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))
    sys.stdout = sys.stderr = open("/dev/null", "w")  # noqa: PTH123, SIM115
    sys.exit(run(arguments))
