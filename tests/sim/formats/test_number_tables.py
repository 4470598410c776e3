import pytest

from sensorscape import InputError
from sensorscape.sim.formats.number_tables import read_table

COLUMNS = [("x",), ("y", "north")]


def read(folder, content):
    (folder / "points.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / "points.csv", COLUMNS).values.tolist()


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,-2\n",
        "\ufeffX , North\r\n\r\n1.5 , -2\r\n,\r\n",
        "Survey of May\n\nname;y [m];x (m)\nA;-2;1,5\n",
        '"x","y"\r"1,5","-2"\r',
        "x\ty\n1.5\t\N{MINUS SIGN}2",
        "# x [m] y [m]\n1.5 -2\n",
        "% Columns: x, y\n1.5 -2\n",
    ],
)
def test_a_table_reads_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == [[1.5, -2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n", "has no line with the titles x,y"),
        ("x,y\n1,5,2,5\n", "line 2: has 4 values for 2 columns"),
        ("x;y\n1,234;2\n", "line 2: x is '1,234', which is no clear number"),
        ("x;y\n0,5;1,5\n2,5;1.234\n", "line 3: y is '1.234', .* among decimal commas"),
        ("x;y\n0,5;1,5\n2.5;3,5\n", "line 3: x is '2.5'"),
        ("x;y\n0,5;1.5\n2.5;3.5\n", "line 2: x is '0,5'"),
        ("x;y\n0,5;1,5\n2,5;12.34,5\n", "line 3: y is '12.34,5'"),
        ("x,y\n\n1,\n", "line 3: y is ''"),
        ("x,y\n#DIV/0!,2\n", "line 2: x is '#DIV/0!'"),
        ("x,y,X\n1,2,3\n", "two columns 'x'"),
    ],
)
def test_an_unclear_table_is_refused_by_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"points.csv.*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "rows",
    [
        "0,5;1.234,5\n2.000;1.000.000",
        "0.5;1,234.5\n2,000;1,000,000",
        "0,5;1\N{NO-BREAK SPACE}234,5\n2 000;1 000 000",
        "0.5;1'234.5\n2'000;1'000'000",
    ],
)
def test_thousands_separators_are_read_where_they_are_clear(tmp_path, rows):
    assert read(tmp_path, f"x;y\n{rows}") == [[0.5, 1234.5], [2000, 1e6]]
