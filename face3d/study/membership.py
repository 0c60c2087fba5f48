"""Which case each scan of a run is, under which name, and what its study remembers of it."""

import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.landmarks import Saved
from face3d.study.case import UNFINISHED, Case
from face3d.study.decisions import check_method
from face3d.study.index import TABLE_NAME, Index, has_index, read_index
from face3d.study.manifest import Manifest, read_manifest
from face3d.study.paths import root_of, stem_of
from face3d.study.settings import Settings
from face3d.study.surfaces import result_on

# What is true of a scan itself, and so holds until something else is said.
_FACTS = ("unit", "face")
# Far quicker than decoding a thousand results, of which few have met a person.
_DECISIONS = re.compile(rb'"(corrected|rejected)":\s*true|"clicks":\s*\[\s*\[')


@dataclass
class Plan:
    """A study as a run will leave it, but for the new results. Making one writes nothing.

    Attributes
    ----------
    index : Index
    cases : list of Case
        Those of the run.
    renamed : dict of Path to Path
        Results to move, since their scans have new names.
    decided : list of Saved
        The folder's results that hold a person's decisions, which go to any scan of the same surface.
    warnings : list of str
    """

    index: Index
    cases: list[Case] = field(default_factory=list)
    renamed: dict[Path, Path] = field(default_factory=dict)
    decided: list[Saved] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_run(
    scans: Sequence[Path],
    named: Sequence[Path],
    output: Path,
    given: dict[str, Any],
    manifest: Manifest | None = None,
    alone: bool = False,
) -> Plan:
    """Join the scans at the `named` paths to the study in `output`, with the options that were `given`.

    Scans that are `alone` keep every option that is left out, and make no study where there is none.
    """
    few = alone and len(scans) == 1 and not has_index(output)
    index = read_index(output, lambda path: not few or _matters(path, scans[0]))
    known = [case for case in index.cases if index.settings or case.origin]
    earlier = _earlier_cases(scans, known)
    others = _unmatched(known, earlier)
    plan, shared = Plan(index, decided=_decided(index)), Settings.typed(given)
    recalled = None if manifest else _recalled_manifest(index, scans, earlier, others)
    same_manifest = manifest is None or files.path_from(output, manifest.path) == index.manifest
    first_rank = 0 if same_manifest else max((case.rank or 0 for case in others), default=0)
    by_scripts = {case.result: case.saved for case in (*index.cases, *index.strays)}
    taken = [case.name for case in (*known, *index.strays) if case.origin or case in known]
    for scan, name in zip(scans, _names(scans, earlier, taken, output), strict=True):
        result = output / f"{name}.json"
        old = earlier.get(scan) or Case(scan, result, failure=UNFINISHED, saved=by_scripts.get(result))
        case = replace(old, scan=scan, typed=str(scan), name=name, result=result, removed=False)
        case = recalled.applied_to(case, replacing=True) if recalled else case
        case.settings = _settings(case.settings, given, keep_all=bool(alone and old.name and index.settings))
        plan.cases.append(manifest.applied_to(case, same_manifest, first_rank, shared) if manifest else case)
        plan.renamed |= {old.path: result} if old.path != result else {}
    index.settings = index.settings if alone else shared
    remaining = _without_deleted(others, scans, named, plan.warnings) if index.settings else others
    index.cases = [*remaining, *plan.cases]
    plan.warnings += _method_warnings(plan, plan.cases[0].settings.method)
    if table := manifest or (None if others else recalled):  # Until all have had it, an edit stays new.
        index.manifest, index.manifest_checksum = files.path_from(output, table.path), table.checksum
    return plan


def _decided(index: Index) -> list[Saved]:
    """Return the results that hold decisions, those of the study's present scans first."""
    cases = sorted((*index.cases, *index.strays), key=lambda case: case.removed)
    return [case.saved for case in cases if case.saved and case.origin and case.saved.is_decided]


def _matters(result: Path, scan: Path) -> bool:
    return result.name.startswith(stem_of(scan)) or bool(_DECISIONS.search(result.read_bytes()))


def _earlier_cases(scans: Sequence[Path], known: Sequence[Case]) -> dict[Path, Case]:
    """Know a scan by its place; or, if a case's scan is gone, by its content, its stem or its surface."""
    at = {os.path.realpath(case.scan): case for case in sorted(known, key=lambda case: not case.removed)}
    earlier = {scan: at[real] for scan in scans if (real := os.path.realpath(scan)) in at}
    for key_of_scan, key_of_case in ((files.checksum, _content), (_place, lambda case: _place(case.scan))):
        gone = defaultdict(list)
        for case in _unmatched(known, earlier):
            if not case.scan.exists():
                gone[key_of_case(case)].append(case)
        for scan in scans if gone else ():
            if scan not in earlier and os.access(scan, os.R_OK) and (alike := gone[key_of_scan(scan)]):
                earlier[scan] = max(alike, key=lambda case: case.scan.name == scan.name)
                alike.remove(earlier[scan])
    lost = {c: c.saved.result for c in _unmatched(known, earlier) if c.saved and not c.scan.exists()}
    for scan in (scan for scan in scans if scan not in earlier):
        if lost and (number := result_on(scan, list(lost.values()))) is not None:
            earlier[scan] = list(lost)[number]
            del lost[earlier[scan]]
    return earlier


def _unmatched(known: Sequence[Case], earlier: dict[Path, Case]) -> list[Case]:
    matched = set(earlier.values())
    return [case for case in known if case not in matched]


def _content(case: Case) -> str:
    origin = case.origin or case.rejection
    return origin.scan_checksum if origin else ""


def _place(scan: Path) -> str:
    return os.path.join(os.path.realpath(scan.parent), stem_of(scan))  # noqa: PTH118


def _recalled_manifest(
    index: Index, scans: Sequence[Path], earlier: dict[Path, Case], others: Sequence[Case]
) -> Manifest | None:
    """Read the last run's manifest for the scans that are new, or for all if it has been edited since."""
    if not (index.manifest and (path := index.folder / index.manifest).is_file()):
        return None
    table = read_manifest(Path(os.path.normpath(path.resolve())), scans, [case.scan for case in others])
    if table.checksum == index.manifest_checksum:
        return replace(
            table, entries={scan: row for scan, row in table.entries.items() if scan not in earlier}
        )
    return table


def _settings(last: Settings, given: dict[str, Any], keep_all: bool) -> Settings:
    kept = vars(last) if keep_all else {key: getattr(last, key) for key in _FACTS}
    settings = Settings.typed(kept | {key: value for key, value in given.items() if value is not None})
    return replace(settings, formats=tuple(dict.fromkeys([*kept.get("formats", ()), *settings.formats])))


def _without_deleted(
    others: Sequence[Case], scans: Sequence[Path], named: Sequence[Path], warnings: list[str]
) -> Iterator[Case]:
    """Mark the scans that are gone from where this run looked. One that is elsewhere may only be offline."""
    roots, folders = (
        [root_of(path).resolve() for path in named if not path.is_file()],
        {s.parent.resolve() for s in scans},
    )
    for case in others:
        folder = case.scan.parent.resolve()
        if case.removed or case.scan.exists():
            yield case
        elif case.saved or case.rejection:
            deleted = folder in folders or any(map(folder.is_relative_to, roots))
            warnings += [f"{case.scan} is gone, so its result, {case.path}, no longer counts."] * deleted
            yield replace(case, removed=deleted)


def _method_warnings(plan: Plan, method: str | None) -> list[str]:
    """Return a warning if results are about to give way to another method's. Refuse if not all can."""
    folder, title = plan.index.folder, method or "the default"
    differ = [
        (c, c.saved)
        for c in plan.index.cases
        if c.saved and not c.removed and c.saved.result.method != method
    ]
    for case, saved in differ:
        if case in plan.cases:
            check_method(case.path, saved, method)
        elif plan.index.settings and not case.failure:
            raise InputError(
                f"{folder} holds a study by {saved.result.method or 'the default'}, which scans by {title} "
                "would not fit. Choose another output, or run the whole study."
            )
    count = sum(case in plan.cases for case, _ in differ)
    return [
        f"{folder} held another method's results for {count} of these scans, which give way to those of "
        f"{title}. To keep both, give each method its own output."
    ] * bool(count)


def _names(
    scans: Sequence[Path], earlier: dict[Path, Case], in_use: Sequence[str], output: Path
) -> list[str]:
    """Give each scan the name that it had, or else the shortest that is its alone.

    That is its stem; failing that, its whole name, or either under as many of its folders as it takes.
    """
    choices = {scan: _candidates(scan) for scan in scans}
    # Results get copied to disks that ignore case.
    wanted = Counter(name.casefold() for names in choices.values() for name in names)
    taken = {TABLE_NAME, *map(str.casefold, in_use)}

    def choose(scan: Path) -> str:
        if (old := earlier.get(scan)) and (old.scan.name == scan.name or old.name in choices[scan]):
            return old.name
        for name in choices[scan]:
            is_free = name.casefold() not in taken and not (old and (output / f"{name}.json").exists())
            if is_free and wanted[name.casefold()] == 1:
                return name
        raise InputError(f"{scan}: every name for its results in {output} is in use. Choose another output.")

    return list(map(choose, scans))


def _candidates(scan: Path) -> list[str]:
    folders = Path(os.path.abspath(scan)).parent.parts[1:]  # noqa: PTH100 (a link keeps its own name)
    tails = [stem_of(scan), scan.name]
    names = ["/".join([*folders[start:], tail]) for start in range(len(folders), -1, -1) for tail in tails]
    # The last resort, as for paths that differ only in case.
    names.append(f"{stem_of(scan)}-{zlib.crc32(os.fsencode(Path(*folders, scan.name))):08x}")
    # With .json after it, a name that ends in .mrk would be another scan's Slicer file.
    return [name for name in dict.fromkeys(names) if not name.lower().endswith(".mrk")]
