"""A study's scans of one subject and visit, landmarked together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import face3d
from face3d.core.errors import Face3dError, InputError
from face3d.io import files
from face3d.study import job
from face3d.study.case import Case
from face3d.study.workers import Failure


def visit_groups(cases: Sequence[Case]) -> list[list[int]]:
    """Return the numbers of the cases that share a subject and a visit. Every other case stands alone."""
    groups = defaultdict(list)
    keys = [(case.labels.get("subject"), case.labels.get("visit")) for case in cases]
    for number, (case, key) in enumerate(zip(cases, keys, strict=True)):
        groups[key if all(key) and not case.rejected else number].append(number)
    if not any(all(key) and count > 1 for key, count in Counter(keys).items()):
        raise InputError(
            "Expected scans that share a subject and a visit, to landmark jointly, but no two do. Give a "
            "manifest with those columns."
        )
    return list(groups.values())


def work_jointly(jobs: Sequence[job.Job]) -> list[job.Done | Failure]:
    """Do one group's jobs. A change in any of its scans has all of them done again."""
    if len(jobs) == 1:
        return [job.work(jobs[0])]
    inputs = sorted((files.checksum(one.scan), str(one.settings.unit)) for one in jobs if one.scan.is_file())
    answers: list[job.Done | Failure] = []
    scans = {}
    for number, one in enumerate(jobs):
        try:
            scans[number], done = job.read_and_work(
                one._replace(model_fingerprint=f"{one.model_fingerprint} {inputs}")
            )
            answers.append(done)
        except (Face3dError, OSError) as error:
            answers.append(Failure(str(error)))
    found = {number: done for number, done in enumerate(answers) if isinstance(done, job.Done)}
    if len(found) > 1 and any(done.result for done in found.values()):
        alone = []
        for number, done in found.items():
            result = done.result or job.place(jobs[number], scans[number], done.origin.clicks)
            alone.append(face3d.register(scans[number], face=face3d.Face(result)))
        for (number, done), face in zip(found.items(), face3d.landmark_jointly(alone), strict=True):
            answers[number] = done._replace(result=face.result)
    return answers


def by_case(
    groups: Sequence[Sequence[int]], answers: Iterable[tuple[int, list[job.Done | Failure] | Failure]]
) -> Iterator[tuple[int, job.Done | Failure]]:
    """Yield each case's number and answer. A group that fails, as two people do, fails each of its cases."""
    for index, answer in answers:
        own = [answer] * len(groups[index]) if isinstance(answer, Failure) else answer
        yield from zip(groups[index], own, strict=True)
