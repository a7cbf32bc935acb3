"""Filters a compilation database down to one command for each file."""

import json
import sys

commands = sorted(json.load(sys.stdin), key=lambda entry: "/shim/" not in entry["command"])
json.dump(list({entry["file"]: entry for entry in commands}.values()), sys.stdout)
