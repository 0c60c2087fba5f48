"""Time every feature beside its peers, on usual inputs and ones ten times the size, as a Markdown table.

Needs Linux. docs/speed.md says what else it needs, and what each side is given.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from timing import SECTIONS, rows_of
from timing.inputs import Inputs
from timing.table import HEADING, line
from timing.worker import measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--only", default="", metavar="WORD", help="only the jobs with this in their name")
    parser.add_argument("--usual", action="store_true", help="leave out the large inputs")
    parser.add_argument("--scans", type=int, default=50, help="scans in the usual study")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as on a busy machine")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the inputs for the next run")
    options, failed = parser.parse_args(), False
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"expected sections among {', '.join(SECTIONS)}, received {', '.join(unknown)}")
    os.environ["TIMING_CPU"] = "1" if options.cpu else ""
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs((options.keep or Path(scratch)).resolve(), options.scans)
        for section in options.sections or SECTIONS:
            for number, row in enumerate(rows_of(section)):
                if options.only in row.job:
                    row = row._replace(times=row.times[:1]) if options.usual else row
                    paths = [inputs.path(row.input, times) for times in row.times]
                    sides = [measured(section, number, side, paths) for side in row.sides]
                    failed |= None in sides
                    print(line(row, options.scans, *sides), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
