"""Coverage-guided fuzzing of our parsers, with atheris, for so many seconds each.

    python tests/fuzz.py SECONDS [NAME ...]

An input that ends in anything but a result or one of our errors is kept in `fuzz-findings`.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

FINDINGS = Path("fuzz-findings").absolute()
WORD = re.compile(rb"[-+\w.]+|\[[^][]*]|\{[^{}]*}|<[^<>]*/>")
ODD_WORDS = [b"", *b'0 -1 0.5 3 1e-320 1e30 1e999 nan 4294967296 null true "" [] {} [[]]'.split()]


def mutate(data, most, seed):
    """Half of the time a whole word changes, since random bytes seldom get past the syntax."""
    choose, words = random.Random(seed).choice, list(WORD.finditer(data))
    if not words or choose((True, False)):
        return atheris.Mutate(data, most)
    word = choose(words)
    other = choose((choose(ODD_WORDS), choose(ODD_WORDS), choose(words)[0], word[0] * 2))
    return (data[: word.start()] + other + data[word.end() :])[:most]


def load_inputs():
    from support import inputs

    return inputs.TEXTS | inputs.WRITTEN_BY_PROGRAMS | inputs.stored_inputs()


def fuzz(name, seconds, folder):
    from sensorscape import SensorscapeError

    sample = load_inputs()[name]
    (corpus := folder / "corpus").mkdir()
    (corpus / "sample").write_bytes(sample.write(folder).read_bytes())
    warnings.simplefilter("ignore")
    sample.read(folder / sample.file)
    watch_our_functions()

    def attempt(data):
        (folder / sample.file).write_bytes(data)
        try:
            sample.read(folder / sample.file)
        except SensorscapeError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = "-".join(f"{Path(frame.filename).stem}{frame.lineno}" for frame in frames[-2:])
            (FINDINGS / f"{name}-{type(error).__name__}-{place}").write_bytes(data)

    limits = f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=3000", "-max_len=8192"
    atheris.Setup(
        [sys.argv[0], corpus.name, f"-artifact_prefix={FINDINGS}/{name}-", *limits],
        attempt,
        custom_mutator=mutate,
    )
    os.chdir(folder)
    atheris.Fuzz()


def watch_our_functions():
    """Not on import, as Numba cannot compile what is instrumented."""
    modules = [module for name, module in sys.modules.items() if name.startswith("sensorscape.")]
    members = [value for module in modules for value in vars(module).values()]
    members += [
        value for member in members if isinstance(member, type) for value in vars(member).values()
    ]
    functions = (getattr(member, "__func__", member) for member in members)
    for function in {function for function in functions if type(function) is type(fuzz)}:
        if str(function.__module__).startswith("sensorscape."):
            atheris.instrument_func(function)


if __name__ == "__main__":
    seconds, *names = sys.argv[1:]
    FINDINGS.mkdir(exist_ok=True)
    if scratch := os.environ.get("FUZZ_FOLDER"):  # libFuzzer ends the process, so each has its own
        fuzz(*names, seconds, Path(scratch))
    for name in names or load_inputs():
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, __file__, seconds, name]
            child = subprocess.run(
                command, env=os.environ | {"FUZZ_FOLDER": scratch}, capture_output=True, text=True
            )
        told = [line for line in child.stderr.splitlines() if "DONE" in line or "ERROR" in line]
        print(f"{name}: {told[-1] if told else child.stderr[-500:]}", flush=True)
