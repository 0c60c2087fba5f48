"""From a folder of results to its report."""

from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.sheets import write_text
from face3d.report.entries import read_entries
from face3d.report.page import page_html, pictures_in
from face3d.report.records import study_records
from face3d.report.thumbnails import thumbnails
from face3d.study.progress import with_progress
from face3d.study.rows import Row


@dataclass(frozen=True)
class Report:
    """A page that was written.

    Attributes
    ----------
    path : Path
    rows : list of Row
        Its scans, the worst first. A page without names numbers them in this order, from 1.
    warnings : list of str
        What the page lacks, such as a scan that could not be drawn.
    """

    path: Path
    rows: list[Row]
    warnings: list[str]


def write_report(
    results: str | PathLike,
    output: str | PathLike | None = None,
    *,
    pictures: bool = True,
    texture: bool = True,
    jobs: int | None = None,
    progress: bool = True,
) -> Report:
    """Write one HTML page for a study, which needs no other file and no network.

    Parameters
    ----------
    results : path
        The folder that `landmark_study` wrote, or one result's JSON file.
    output : path, optional
        By default report.html, or report-no-pictures.html, beside the results.
    pictures : bool
        If false, leave out faces, file names, notes and the manifest's labels.
    texture : bool
        Draw scans in their own colours, or else all shaded.
    jobs : int, optional
        How many processes draw; by default, one for each core.
    progress : bool
        Show a progress bar, if standard error is a terminal.

    Raises
    ------
    InputError
        If there are no results, or a file is at `output` that face3d did not write.
    """
    results = Path(results)
    folder = results if results.is_dir() else results.parent
    path = Path(output or folder / ("report.html" if pictures else "report-no-pictures.html"))
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: expected a name for the report that ends in .html.")
    files.check_replaceable(path)
    entries, warnings = read_entries(results)
    study, images = study_records(entries, named=pictures), {}
    study |= {"version": version("face3d"), "pictures": pictures, "incomplete": bool(warnings)}
    if pictures:
        earlier = pictures_in(path.read_text("utf-8")) if path.exists() else {}
        drawn = thumbnails(entries, texture, jobs, earlier)
        for index, one in sorted(with_progress(drawn, len(entries), "Drawing") if progress else drawn):
            scan = study["scans"][index]
            if one.webp:
                scan["picture"] = one.key or str(index)
                images[scan["picture"]] = one.webp
            if one.problem:
                scan["notes"].append(one.problem)
                warnings.append(f"{entries[index].row.scan}: {one.problem}")
    write_text(path, page_html(folder.resolve().name if pictures else "Study", study, images))
    return Report(path, [entry.row for entry in entries], warnings)
