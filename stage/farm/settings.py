"""How a run is shared out. None of this changes what it records."""

from dataclasses import dataclass

from ...sim.recording.tasks import WHOLE, Shard
from ...sim.settings import Integer, Number, SettingError, Settings, Text, setting


@dataclass(frozen=True, kw_only=True)
class FarmSettings(Settings):
    """Who does the work of `run`."""

    workers: int = setting(
        "Workers", Integer(0, 1024), "Child processes on this machine. With 0, none", 0
    )
    scheduler: str = setting(
        "Scheduler", Text(), "The address of a Dask cluster to use instead", ""
    )
    shard: str = setting("Shard", Text(), "I/N: only part I of N, counted from 0", "")
    timeout_s: float = setting(
        "Timeout",
        Number(0.1, 1e7, "s"),
        "A child that gives no sample for so long is killed",
        1800.0,
    )
    retries: int = setting(
        "Retries", Integer(0, 100), "Of a task whose child has crashed or hung", 2
    )

    @property
    def part(self) -> Shard:
        number, _, count = self.shard.partition("/")
        return (int(number), int(count)) if self.shard else WHOLE

    def check(self) -> None:
        if self.workers and self.scheduler:
            raise SettingError("workers", "and a scheduler are both given. Remove one.")
        try:
            is_valid = 0 <= self.part[0] < self.part[1]
        except ValueError:
            is_valid = False
        if not is_valid:
            raise SettingError(
                "shard", f"is '{self.shard}'. Give I/N with I from 0 to N-1, such as 0/4."
            )
