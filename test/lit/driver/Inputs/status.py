"""Runs a command, and prints its output, its errors and then its exit status."""

import subprocess
import sys

result = subprocess.run(sys.argv[1:], stderr=subprocess.STDOUT, check=False)
print(f"exit status {result.returncode}")
