"""A run from start to end: one recording or many, in this process or in a pool."""

import itertools
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...sim.base import errors
from ...sim.base.errors import InputError, SensorscapeError, warn
from ...sim.base.files import StrPath
from ...sim.base.progress import ProgressLine
from ...sim.recorder import datasets
from ...sim.recording.destination import check_destination
from ...sim.recording.tasks import WHOLE, Task
from ...sim.sensors.registry import SENSOR_TYPES
from ...sim.settings.tables import from_table
from ...sim.simulation.scenario import Scenario, load_scenario
from ...sim.simulation.variations import VariationSettings, extreme_shifts
from ..files.sources import is_blend
from .jobs import Facts, Job, Worker
from .pools import Message, Pool, open_pool
from .settings import FarmSettings

_AHEAD = 3  # requests for each slot
_MOST_FAILURES = 100
_MOST_CHECKED = 20  # variations, in a dry run
_REPORT_BYTES = 3_000_000  # with the overview, about
_HOPELESS = ("OutputError", "SetupError")  # any other task would fail alike


@dataclass
class RunResult:
    """`is_complete` is false for a shard that others have yet to follow."""

    samples_written: int = 0
    samples_kept: int = 0
    backend: str = ""
    device: str = ""
    recordings: int = 1
    has_variations: bool = False
    is_complete: bool = False
    failures: list[str] = field(default_factory=list)


def run(
    source: StrPath,
    out: StrPath,
    farm: FarmSettings | None = None,
    *,
    overwrite: bool = False,
    **changes: Any,
) -> RunResult:
    """Records a scenario or a .blend file, or what is missing of it. `changes` are as `ideal=True`.

    Without workers or a scheduler, the source replaces the file that is open in this process.
    """
    with closing(_Run(Path(source), Path(out), farm or FarmSettings(), overwrite, changes)) as own:
        return own.record()


def estimate_run(
    source: StrPath,
    out: StrPath,
    farm: FarmSettings | None = None,
    *,
    overwrite: bool = False,
    **changes: Any,
) -> Facts:
    """Checks all that `run` would. Gives its `samples`, `bytes`, and `seconds` in one process."""
    with closing(_Run(Path(source), Path(out), farm or FarmSettings(), overwrite, changes)) as own:
        return own.estimate()


class _Run:
    def __init__(
        self, source: Path, out: Path, farm: FarmSettings, overwrite: bool, changes: Facts
    ) -> None:
        Scenario(**changes)
        if overwrite and farm.part != WHOLE:
            raise InputError("Shards would overwrite each other's work. Empty the folder first.")
        self._out, self._farm, self._overwrite = out, farm, overwrite
        self._has_pool = bool(farm.workers or farm.scheduler)
        paths = (str(own.absolute() if self._has_pool else own) for own in (source, out))
        self._job = Job(
            next(paths),
            next(paths),
            changes,
            None,
            self._has_pool or farm.part != WHOLE,
            secrets.token_hex(8),
        )
        self._open, self._result = ExitStack(), RunResult()
        self._line = self._open.enter_context(closing(ProgressLine("Recording")))
        self._desk = self._open.enter_context(closing(Worker(self._beat)))
        self._pool: Pool | None = None

    def record(self) -> RunResult:
        index, result = self._index(), self._result
        if not index:
            result.is_complete = self._spread(self._job, self._farm.part)
            return result
        entries = index.recordings
        result.recordings, result.has_variations = len(entries), True
        datasets.begin_dataset(self._out, index, self._overwrite)
        jobs, (number, count) = [self._job_of(own) for own in entries], self._farm.part
        shard = WHOLE if len(jobs) >= count else self._farm.part
        jobs = jobs[number::count] if shard == WHOLE else jobs
        self._line.noun = "recordings"
        for done, _ in enumerate(self._each_recorded(jobs, shard), 1):
            self._line.show(done, len(jobs))
        result.is_complete = not result.failures and datasets.complete_dataset(self._out, entries)
        return result

    def estimate(self) -> Facts:
        job, count = self._job, 1
        if index := self._index():
            datasets.check_dataset_folder(self._out, None if self._overwrite else index.input_parts)
            job, count = self._job_of(index.recordings[0]), len(index.recordings)
            for entry in extreme_shifts(index.recordings)[:_MOST_CHECKED]:
                try:
                    self._ask("check", self._job_of(entry))
                except InputError as error:
                    raise InputError(
                        f"{error} That is in variation {entry['folder']}, "
                        f"whose paths are shifted by {entry['shift_m']} m."
                    ) from None
        facts = self._ask("estimate", job, overwrite=self._overwrite)
        totals = {
            key: count * sum(own[key] for own in facts["sensors"].values())
            for key in ("samples", "seconds", "bytes")
        }
        totals["seconds"] += count * facts.pop("loading_s")
        totals["bytes"] += count * _REPORT_BYTES
        return facts | totals | {"recordings": count}

    def close(self) -> None:
        self._open.close()

    def _index(self) -> datasets.Index | None:
        """Of the variations, if there are any. A hopeless folder is refused before any loading."""
        if is_blend(source := Path(self._job.source)):
            try:
                datasets.check_dataset_folder(self._out)
            except InputError:
                check_destination(self._out, None, overwrite=True)
        elif variations := load_scenario(source).variations:
            datasets.check_dataset_folder(self._out)
        else:
            check_destination(self._out, None, overwrite=True)
            if variations != VariationSettings():
                warn(f"{source}: variations.count is 0, so nothing varies.")
            return None
        told = self._ask("describe", self._job)
        if not (variations := from_table(VariationSettings, told["variations"])):
            return None
        return datasets.Index(told["parts"], datasets.dataset_entries(variations, told["seed"]))

    def _job_of(self, entry: Facts) -> Job:
        values = {key: value for key, value in entry.items() if key not in ("folder", "split")}
        return self._job._replace(out=str(Path(self._job.out, entry["folder"])), variation=values)

    def _each_recorded(self, jobs: list[Job], shard: tuple[int, int]) -> Iterator[None]:
        """If there are enough, each goes whole to one child, so that it is loaded but once."""
        if not self._has_pool or len(jobs) < self._opened_pool().slots:
            for job in jobs:
                try:
                    self._spread(job, shard)
                except InputError as error:  # such as a path that its shift takes off the map
                    self._result.failures.append(f"{job.out}: {error}")
                    if len(self._result.failures) >= _MOST_FAILURES:
                        return
                yield
            return
        options = {"shard": shard, "overwrite": self._overwrite}
        for facts in self._all((job.out, _request("record", job, **options)) for job in jobs):
            self._count(facts)
            yield

    def _spread(self, job: Job, shard: tuple[int, int]) -> bool:
        """Tells whether the recording is complete."""
        if not self._has_pool:
            self._count(facts := self._desk.record(job, shard, self._overwrite))
            return bool(facts["complete"])
        facts = self._ask("begin", job, shard=shard, overwrite=self._overwrite)
        tasks, failures = [Task(*own) for own in facts["tasks"]], len(self._result.failures)
        kept, written = facts["samples"] - sum(len(own.indices) for own in tasks), 0
        done = kept
        self._beat(done, facts["samples"])
        for reply in self._all(
            (f"{job.out}: {own}", _request("work", job, tasks=[own])) for own in tasks
        ):
            written, done = written + reply["written"], done + reply["done"]
            self._beat(done, facts["samples"])
        self._count(facts | {"samples": done, "written": written})
        return len(self._result.failures) == failures and bool(self._ask("finish", job)["complete"])

    def _all(self, requests: Iterable[tuple[str, Message]]) -> Iterator[Facts]:
        """The replies of those that succeed. The others are noted by their titles."""
        pool = self._opened_pool()
        waiting = dict[Future[Message], str]()
        failures = self._result.failures
        requests = iter(requests)
        while True:
            room = _AHEAD * pool.slots - len(waiting) if len(failures) < _MOST_FAILURES else 0
            waiting |= {pool.submit(own): title for title, own in itertools.islice(requests, room)}
            if not waiting:
                return
            for future in wait(waiting, return_when=FIRST_COMPLETED).done:
                title, reply = waiting.pop(future), _reply_of(future)
                if reply.get("kind") in _HOPELESS:
                    raise _error_of(reply)
                if "error" in reply:
                    failures.append(f"{title}: {reply['error']}")
                else:
                    yield reply["result"]

    def _ask(self, action: str, job: Job, **arguments: Any) -> Facts:
        if not self._has_pool:
            return dict(getattr(self._desk, action)(job, **arguments))
        reply = _reply_of(self._opened_pool().submit(_request(action, job, **arguments)))
        if "error" in reply:
            raise _error_of(reply)
        return dict(reply["result"])

    def _opened_pool(self) -> Pool:
        self._pool = self._pool or self._open.enter_context(open_pool(self._farm, self._job.run))
        return self._pool

    def _count(self, facts: Facts) -> None:
        result = self._result
        result.samples_written += facts["written"]
        result.samples_kept += facts["samples"] - facts["written"]
        result.backend, result.device = facts["backend"], facts["device"]

    def _beat(self, done: int, total: int) -> None:
        if not self._result.has_variations:
            self._line.show(done, total)


def _request(action: str, job: Job, **arguments: Any) -> Message:
    environment = SENSOR_TYPES.child_environment()
    return {"action": action, "job": job, "arguments": arguments, "environment": environment}


def _reply_of(future: Future[Message]) -> Message:
    try:
        reply = future.result()
    except Exception as error:  # Dask has given up on the task, or its worker lacks Sensorscape
        return {"error": f"The cluster failed with {type(error).__name__}: {error}", "kind": ""}
    for note in reply["warnings"]:
        warn(note)
    return reply


def _error_of(reply: Message) -> SensorscapeError:
    error: SensorscapeError = getattr(errors, reply["kind"], SensorscapeError)(reply["error"])
    return error
