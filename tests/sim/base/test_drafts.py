import os
import subprocess
import sys

from sensorscape.sim.base.files import whole_file, whole_folder, write_whole

WRITER = """
import sys
from pathlib import Path
from sensorscape.sim.base.files import whole_file, whole_folder

folder = Path(sys.argv[1])
with whole_file(folder / "file"), whole_folder(folder / "folder") as draft:
    (draft / "half").touch()
    print(flush=True)
    sys.stdin.read()
"""


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_drafts_stay_while_their_writer_lives_and_go_once_it_is_killed(tmp_path):
    command = [sys.executable, "-P", "-c", WRITER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        drafts = names_in(tmp_path)
        for name in drafts:
            os.utime(tmp_path / name, (0, 0))
        write_whole(tmp_path / "other", "")
        assert drafts and names_in(tmp_path) == drafts | {"other"}
        writer.kill()
    write_whole(tmp_path / "other", "")
    assert names_in(tmp_path) == {"other"}


def test_drafts_of_one_process_spare_each_other(tmp_path):
    with whole_file(tmp_path / "file"), whole_folder(tmp_path / "folder"):
        write_whole(tmp_path / "other", "")
    assert names_in(tmp_path) == {"file", "folder", "other"}


def test_drafts_of_other_machines_stay_for_a_day_and_the_users_files_for_good(tmp_path):
    drafts = {".0123456789ab.partial", ".0123456789ab.lock.partial", ".ba9876543210.partial"}
    for name in (*drafts, ".thesis.partial"):
        (tmp_path / name).write_text("another machine\n")
    write_whole(tmp_path / "file", "")
    assert names_in(tmp_path) > drafts
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    write_whole(tmp_path / "file", "")
    assert names_in(tmp_path) == {"file", ".thesis.partial"}
