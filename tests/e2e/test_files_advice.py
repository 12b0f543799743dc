"""Tables that need options: the advice of the refusal is followed, and gives the table's truth."""

import csv
import shlex
from dataclasses import dataclass
from math import nan
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness.daemon import Daemon

PUT = "@advised", "--replace", "--scratch"


@dataclass
class Table:
    values: list[list[float]]
    rows: list[str] | None = None
    columns: list[str] | None = None


def advice(message: str) -> list[list[str]]:
    return [shlex.split(line) for line in message.splitlines() if line.startswith("  --")]


def check(daemon: Daemon, path: Path, options: list[str], truth: Table) -> None:
    daemon.ctl("put", path, *PUT, *options)
    cells = list(csv.reader(daemon.ctl("get", "@advised").splitlines()))
    start = int(truth.rows is not None)
    if truth.columns:
        assert cells.pop(0)[start:] == truth.columns
    if truth.rows:
        assert [row[0] for row in cells] == truth.rows
    assert_array_equal(np.array([row[start:] for row in cells], float), truth.values)


def follow(daemon: Daemon, path: Path, truth: Table, *given: str) -> list[list[str]]:
    """Takes the first set of options, if the file needs any."""
    done = daemon.run("put", path, *PUT, *given)
    sets = advice(done.stderr) if done.returncode else [list(given)]
    assert sets, done.stderr
    check(daemon, path, sets[0], truth)
    return sets


COUNTS = (
    '# Program:featureCounts v2.0; Command:"featureCounts" "-a"\n'
    "Geneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\tb.bam\n"
    "g1\t1;1;1\t118;126;132\t122;127;144\t+;+;+\t17\t0\t3\n"
    "g2\t1\t173\t174\t-\t68\t5\t2\n"
    "g3\t2;2;2\t295;302;309\t300;306;310\t-;-;-\t10\t1\t1\n"
)
SERIES = (
    '!Series_title\t"Two tissues"\n!Series_summary\t"Of 5\' ends"\n\n'
    + '!Sample_title\t"liver"\t"lung"\n' * 140
    + '!Sample_data_row_count\t"2"\t"2"\n!series_matrix_table_begin\n'
    '"ID_REF"\t"GSM1"\t"GSM2"\n"1007_s_at"\t1.5\t2\n"1053_at"\tnull\t4\n!series_matrix_table_end\n'
)
XY = Table([[1.5, 2], [3, 4]], ["a", "b"], ["x", "y"])
CASES = {
    "featureCounts": (
        COUNTS,
        Table(
            [[17, 0, 3], [68, 5, 2], [10, 1, 1]], ["g1", "g2", "g3"], ["Length", "a.bam", "b.bam"]
        ),
    ),
    **{
        f"mothur {level}": (
            f"label\tGroup\tnumOtus\tOtu1\tOtu2\n{level}\tA\t2\t5\t0\n{level}\tB\t2\t1\t4\n",
            Table([[5, 0], [1, 4]], ["A", "B"], ["Otu1", "Otu2"]),
        )
        for level in ("0.03", "unique")
    },
    "GEO": (SERIES, Table([[1.5, 2], [nan, 4]], ["1007_s_at", "1053_at"], ["GSM1", "GSM2"])),
    "UCI": ("4.5,?,6\n1,2,3\n", Table([[4.5, nan, 6], [1, 2, 3]])),
    "word2vec": (
        '3 2\nthe 0.5 1\n" 2 3\n# 4 5\n',
        Table([[0.5, 1], [2, 3], [4, 5]], ["the", '"', "#"]),
    ),
    "wider word2vec": (
        '4 3\nthe 0.5 1 2\n" 2 3 4\nof 1 1 1\n"so 4 5 6\n',
        Table([[0.5, 1, 2], [2, 3, 4], [1, 1, 1], [4, 5, 6]], ["the", '"', "of", '"so']),
    ),
    "later labels": ("x,y,it's $HOME\n1.5,2,a\n3,4,b\n", XY),
    "labels among numbered columns": (
        '"3","1",\n1.5,2,a\n3,4,b\n',
        Table(XY.values, XY.rows, ["3", "1"]),
    ),
    "an id beside text": ("x,id,kind,y\n1.5,a,wild,2\n3,b,wild,4\n", XY),
    "an error": (",x,y\na,#DIV/0!,2\nb,3,4\n", Table([[nan, 2], [3, 4]], XY.rows, XY.columns)),
    "units": (",x,y\nunit,cm,kg\na,1.5,2\nb,3,4\n", XY),
    "units without a label": (",x,y\n,cm,kg\na,1.5,2\nb,3,4\n", XY),
    "a title above ids": ("Of,two,\n#ID,x,y\na,1.5,2\nb,3,4\n", XY),
    "nothing detected": (
        "x,y,who\n1.5,2,a\nND,ND,b\n3,4,c\nND,ND,d\n",
        Table([[1.5, 2], [nan, nan], [3, 4], [nan, nan]], [*"abcd"], XY.columns),
    ),
    "a total and a footer": (
        ",x,y\na,1,2\nb,3,4\nTotal,4,6\n\nSource: us\n",
        Table([[1, 2], [3, 4]], XY.rows, XY.columns),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_advice_reads_an_ordinary_file(daemon: Daemon, tmp_path: Path, case: str) -> None:
    text, truth = CASES[case]
    (path := tmp_path / "in").write_text(text)
    follow(daemon, path, truth)


def test_ids_beside_row_numbers_may_be_the_labels(daemon: Daemon, tmp_path: Path) -> None:
    (path := tmp_path / "in").write_text(",id,x,y\n0,a,1.5,2\n1,b,3,4\n")
    _, by_ids = follow(daemon, path, Table(XY.values, ["0", "1"], XY.columns))
    check(daemon, path, by_ids, XY)


def test_each_reading_gets_a_whole_set_with_the_options_given(
    daemon: Daemon, tmp_path: Path
) -> None:
    (path := tmp_path / "in").write_text("it's\n2019\t2020\n1\t?\n-9\t4\n")
    given = "--na", "-9", "--sep", "tab", "--comment", "it's"
    first, second = follow(
        daemon, path, Table([[1, nan], [nan, 4]], None, ["2019", "2020"]), *given
    )
    assert first == [*given[2:], "--header", "yes", "--na", "-9,?"]
    check(daemon, path, second, Table([[2019, 2020], [1, nan], [nan, 4]]))


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n3,1.2.3\n",
        "x,y\n1,2\n3,\uff14\n",
        "x,y\n5%,2\n6%,4\n",
        "1,2,3\n4,5\n6,7\n",
        ",x,y\na,1,2\nb,3,4\nc,5\n",
        "x,y\n1,2\nx,y\n3,4\n",
        "a,1,2\n@b,3,4\nc,5,6\n@end\nd,7,8\n",
    ],
)
def test_no_advice_loses_a_number_or_invents_a_row(daemon: Daemon, text: str) -> None:
    assert not advice(daemon.fails("put", "-", *PUT, input=text))


def test_a_question_that_no_answer_settles_names_the_other_fault(daemon: Daemon) -> None:
    message = daemon.fails("put", "-", *PUT, input="2019,2020\n1,2\n3,4%\n")
    assert 'header or data; besides, line 3, column "2020": "4%" is not a number' in message


def test_a_question_about_libsvm_has_the_same_form(daemon: Daemon) -> None:
    message = daemon.fails("put", "-", *PUT, "--type", "f32", input="1 1:2\n \n0 2:3\n")
    assert advice(message) == [["--empty-rows", a, "--type", "f32"] for a in ("missing", "skip")]


@pytest.mark.parametrize("seed", range(3))
def test_the_advice_reads_any_mixture_of_quirks(daemon: Daemon, tmp_path: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    for _ in range(10):
        height, width = random.choice([6, 40, 4000]), random.integers(2, 5)
        values = random.integers(1, 4000, (height, width)) / 4
        sep = random.choice([",", "\t", ";"])
        mark = random.choice([".", ","]) if sep != "," else "."
        cells = [[str(value).replace(".", mark) for value in row] for row in values]
        for word in random.choice(["?", "n.d.", "#DIV/0!", "-", "ND"], random.integers(3)):
            row, column = height - 1 - random.integers(2), random.integers(width)
            if not np.isnan(values[row]).any():
                values[row, column], cells[row][column] = nan, word
        truth = Table(values.tolist(), None, [f"v{i}" for i in range(width)])
        cells.insert(0, list(truth.columns or []))
        if random.random() < 0.8:
            truth.rows = [f"é{i}" for i in range(height)]
            columns = [["who", *truth.rows]]
            if random.random() < 0.4:
                columns.append(
                    ["kind", *(["tame", "wild"][2 * i // height] for i in range(height))]
                )
            for column, start in zip(columns, (0, 1), strict=False):
                place = random.integers(start, width + 1)
                for line, cell in zip(cells, column, strict=True):
                    line.insert(place, cell)
        if random.random() < 0.3:
            cells.insert(1, [f"unit {letter}" for letter in "abcdef"[: len(cells[0])]])
        lines = [sep.join(line) for line in cells]
        if random.random() < 0.3:
            lines += ["", "Exported by the lab"]
        if random.random() < 0.3:
            lines = ["!title", f"!size{sep}large", *lines, "!end"]
        encoding = random.choice(["utf-8", "utf-8", "utf-16", "windows-1252"])
        (path := tmp_path / "in").write_text("\n".join(lines) + "\n", encoding)
        follow(daemon, path, truth)


@pytest.mark.release_only
@pytest.mark.parametrize(("end", "options"), [("1,?\n", ["--na", "?"]), ("The end\n", None)])
def test_a_cell_past_what_is_tried_gets_advice_too(
    daemon: Daemon, tmp_path: Path, end: str, options: list[str] | None
) -> None:
    (path := tmp_path / "in").write_text(f"1.5,0.{'3' * 700}\n" * 100_000 + end)
    assert advice(daemon.fails("put", path, *PUT)) == ([options] if options else [])


def test_rows_are_chosen_across_chunks_by_pbdctl_and_by_the_workers(
    fresh: Daemon, tmp_path: Path
) -> None:
    (tmp_path / "pbd.json").write_text(f'{{"data_dirs": ["{tmp_path}"]}}')
    fresh.start(2, "--config", tmp_path / "pbd.json")
    rows = "".join(f"{i},r{i},{-999 if i % 7 == 0 else 1}\n" for i in range(1, 30001))
    (path := tmp_path / "in").write_text(f"x,who,y\n{rows}damaged\n")
    wanted = [nan if i % 7 == 0 else i + 1 for i in range(9000, 25001)]
    options = "--label-column", "who", "--labels", "no", "--na", "-999"
    for mode in [], ["--mode=spmd"]:
        words = "apply", path, "--margin=1", "--fun=sum", *mode, *options
        assert_array_equal(fresh.array(*words, "--rows", "9000-25000"), wanted)
        assert [word[-4:] for word in advice(fresh.fails(*words))] == [
            ["--rows", "1-30000", "--na", "-999"]
        ]


@pytest.mark.parametrize("option", ["--rows", "--na", "--label-column"])
def test_options_for_tables_are_refused_for_other_formats(daemon: Daemon, option: str) -> None:
    words = "put", daemon.file(np.eye(2)), *PUT, option, "1"
    assert f"{option} is for tables" in daemon.fails(*words, status=2)
