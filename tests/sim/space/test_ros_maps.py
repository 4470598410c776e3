import json

import numpy as np
import pytest
import yaml
from PIL import Image

import sensorscape as ss

from support.commands import facts_of, sensorscape
from support.mazes import read_maze

SHADES = np.array([[0, 254, 205], [255, 254, 40]], np.uint8)
YAML = """image: a.png
resolution: 0.5
origin: [1, 2, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def read(folder, text=YAML, **options):
    (folder / "a.yaml").write_bytes(text.encode())
    return ss.read_ros_map(folder / "a.yaml", **options)


def as_pictured(space):
    return space.free_space.is_occupied.T[::-1].astype(int).tolist()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "I;16", "P5", "P2"])
def test_every_kind_of_picture_reads_alike(tmp_path, mode):
    if mode in ("P5", "P2"):
        body = SHADES.tobytes() if mode == "P5" else b"0 254 205\r\n255 254 40\r\n"
        (tmp_path / "a.png").write_bytes(
            f"{mode}\n# CREATOR: 0.5 m/pix\n3 2\n255\n".encode() + body
        )
    else:
        image = Image.fromarray(SHADES * np.uint16(257) if mode == "I;16" else SHADES)
        image.convert(mode).save(tmp_path / "a.png")
    assert as_pictured(space := read(tmp_path)) == [[1, 0, 1], [0, 0, 1]]
    assert space.is_legal((1.1, 2.1)) and not space.is_legal((1.1, 2.9))


def test_the_yaml_decides_what_shades_mean(tmp_path):
    Image.fromarray(SHADES).save(tmp_path / "a.png")
    assert as_pictured(read(tmp_path, unknown_is_free=True)) == [[1, 0, 0], [0, 0, 1]]
    assert as_pictured(read(tmp_path, YAML + "mode: scale")) == [[1, 0, 0], [0, 0, 1]]
    assert as_pictured(read(tmp_path, YAML + "mode: raw")) == [[0, 1, 1], [1, 1, 0]]
    assert as_pictured(read(tmp_path, YAML.replace("negate: 0", "negate: true"))) == [
        [0, 1, 1],
        [1, 1, 0],
    ]
    saved = "\ufeff" + YAML.replace("a.png", "/old/a.png").title().replace("A.Png", "a.png")
    assert as_pictured(read(tmp_path, saved.replace("\n", "\r\n"))) == [[1, 0, 1], [0, 0, 1]]
    turned = read(tmp_path, YAML.replace("2, 0]", "2, 1.5707963]"))
    turned.add("box", (0.25, 2.75), (0.1, 0.1))
    assert turned.is_legal((0.9, 2.1)) and turned.cells_of("box").tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("text", "picture", "message"),
    [
        (YAML.replace("0.5", "0,5"), b"", "line 2: resolution .* decimal point"),
        (YAML.replace("a.png", "b.png"), b"", "line 1: there is no picture"),
        (YAML, b"P5 3 2 255 ab", r"a\.png: is no whole PGM"),
        (YAML, b"P5 99999 99999 255 ", "pixels"),
    ],
)
def test_bad_maps_are_refused_by_cause(tmp_path, text, picture, message):
    (tmp_path / "a.png").write_bytes(picture)
    with pytest.raises(ss.InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("picture", ["pgm", "png"])
def test_a_written_map_opens_in_outside_readers_and_in_ours(tmp_path, picture):
    space = ss.SpaceMap((-1, 0.00001, 2, 2), 1, radius_m=0.6)
    space.add("box", (1.5, 1.5), (0.5, 0.5))
    ss.write_ros_map(space, path := tmp_path / "a: #1.yaml", picture)
    document = yaml.safe_load(path.read_text())
    assert (document["origin"], document["resolution"]) == ([-1, 0.00001, 0], 1)
    assert np.array(Image.open(tmp_path / document["image"])).tolist() == [[254, 254, 0], [254] * 3]
    assert as_pictured(ss.read_ros_map(path)) == as_pictured(space)


def test_the_command_plans_on_a_map_and_draws_it(mazes, tmp_path):
    is_free, rows = read_maze(mazes / "arena.map")
    ss.write_ros_map(ss.SpaceMap((0, 0, 49, 49), 1, 0, ~is_free), path := tmp_path / "a.yaml")
    start, goal = ("{},{}".format(*end + 0.5) for end in rows[-1][:2])
    files = "--picture", tmp_path / "a.png", "--out", tmp_path / "a.tum"
    facts = facts_of("plan", path, "--from", start, "--to", goal, "--no-smooth", *files)
    assert facts["length_m"] == pytest.approx(rows[-1][2], abs=1e-4)
    assert np.loadtxt(tmp_path / "a.tum")[-1, 1:3] == pytest.approx(facts["waypoints_m"][-1])
    x, y = (24 * (rows[-1][0] + 0.5)).astype(int)
    assert np.array(Image.open(tmp_path / "a.png"))[-y, x].tolist() == [20, 150, 70]
    refused = sensorscape("plan", path, "--from=-3,11.5", "--to", goal, "--json")
    assert refused.returncode == 2 and json.loads(refused.stdout)["nearest_m"] == [1.5, 11.5]
