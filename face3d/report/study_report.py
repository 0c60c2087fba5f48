"""From a folder of results to its report."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.report.content import full_content, shared_content
from face3d.report.page import check_page_path, page_html, pictures_in
from face3d.report.sharing import FEWEST_PEOPLE
from face3d.report.thumbnails import thumbnails
from face3d.study.case import Case
from face3d.study.index import INDEX_NAME
from face3d.study.loader import open_study


@dataclass(frozen=True)
class Report:
    """A page that was written.

    Attributes
    ----------
    path : Path
    rows : list of Case
        Its scans, the worst first. A page without names numbers them in this order, from 1.
    warnings : list of str
        What the page lacks, such as a scan that could not be drawn.
    """

    path: Path
    rows: list[Case]
    warnings: list[str]


def write_report(
    results: str | PathLike,
    output: str | PathLike | None = None,
    *,
    pictures: bool = True,
    rows: bool = False,
    by: str | None = None,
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
        If false, write a page for sharing: summaries by group, and no faces, names or single scans.
    rows : bool
        Give that page each scan's measurements instead. They can identify a person.
    by : str, optional
        The manifest's column that names that page's groups; by default "group", if there is one.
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
    check_page_path(path)
    if pictures and (rows or by):
        raise InputError("--rows and --by are for the page without pictures. Add --no-pictures.")
    opened = open_study(results, scans=False)
    cases, warnings = opened.rows, opened.warnings
    study = full_content(cases)
    if any(INDEX_NAME in warning for warning in warnings):
        study["summary"] += " The study could not be read whole, so scans or labels may be missing."
    if pictures:
        earlier = pictures_in(path.read_text("utf-8")) if path.exists() else {}
        drawn = thumbnails(cases, texture, jobs, earlier, progress)
        images = {}
        for index, one in sorted(drawn):
            scan = study["scans"][index]
            if one.views:
                scan["picture"] = one.key or str(index)
                images[scan["picture"]] = one.views
            if one.problem:
                scan["notes"].append(one.problem)
                warnings.append(f"{cases[index].scan}: {one.problem}")
        study |= {"pictures": True, "summary": f"{study['summary']} It shows faces and file names."}
        page = page_html(folder.resolve().name, study, images)
    else:
        study = shared_content(study, rows, by)
        if not (rows or study["groups"]):
            warnings.append(
                f"No group has {FEWEST_PEOPLE} different people, so the page has no measurements."
            )
        page = page_html("Study", study, {})
    files.write(path, page)
    return Report(path, cases, warnings)
