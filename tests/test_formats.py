"""Workbooks, JSON Lines, compression and image folders, and the limits on each."""

import gzip
import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from longhold import load
from longhold.files import images, tables


def with_sheets(table, path):
    with pd.ExcelWriter(path, "openpyxl") as book:
        pd.DataFrame({"Notes": ["Exported today"]}).to_excel(book, sheet_name="About", index=False)
        table.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B1"] = "Customers; all of them"


def as_lines(table):
    return table.to_json(orient="records", lines=True, date_format="iso", force_ascii=False)


def without_nulls(table):
    records = map(json.loads, as_lines(table).splitlines())
    lines = (json.dumps({k: v for k, v in each.items() if v is not None}) for each in records)
    return "\ufeff" + "\r\n\r\n".join(lines)


WRITERS = {
    "workbook": with_sheets,
    "lines": lambda table, path: path.write_text(as_lines(table), "utf-8"),
    "lines without nulls": lambda table, path: path.write_bytes(without_nulls(table).encode()),
    "gzipped lines": lambda table, path: path.write_bytes(gzip.compress(as_lines(table).encode())),
    "gzipped tsv": lambda table, path: table.to_csv(path, sep="\t", compression="gzip"),
    "parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_reads_like_csv_even_from_a_pipe(run, customers, monkeypatch, form):
    monkeypatch.setattr(tables, "BATCH_ROWS", 64)
    table = customers[["label", "city", "amount", "visits", "member", "joined", "rating"]]
    table = table.assign(city=table.city.replace("Oslo", "007"), rating=table.rating[100:])
    table.to_csv("clean.csv", index=False)
    WRITERS[form](table, Path("data.xlsx"))
    content = Path("data.xlsx").read_bytes()
    run("learn clean clean.csv --target label --size 128")
    run("learn piped - --target label --size 128", stdin=content)
    expected = run("predict clean clean.csv --keep visits").stdout
    assert run("predict piped - --keep visits", stdin=content).stdout == expected


def save_sheets(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_with_two_tables_needs_a_sheet(run):
    rows = [["x", "y"], [1, "a"], [2.5, "b"]]
    save_sheets(May=rows, June=[*rows, ["#DIV/0!", "c"], [], ["lots", "a"]]).save("book.xlsx")
    line = "learn model book.xlsx --target y --size 64"
    assert "--sheet: 'May', 'June'" in run(line, status=1).stderr
    assert "row 6, column 'x': 'lots'" in run(f"{line} --sheet june", status=1).stderr
    run(f"{line} --sheet May")
    assert load("model").n_samples_seen_ == 2


def test_a_merged_cell_counts_in_each_of_its_rows(run):
    book = save_sheets(Data=[["x", "y"], [1, "a"], [2], [3], [4, "b"], [5]])
    book["Data"].merge_cells("B2:B4")
    book.save("book.xlsx")
    assert "1 row without a label" in run("learn model book.xlsx --target y --size 64").stderr
    assert load("model").model_.learner.totals.tolist() == [3, 1]


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(run):
    book = save_sheets(Data=[["x", "y"], [1, "a"]])
    book["Data"]["XFD1048576"] = 1
    book.save("book.xlsx")
    assert "limit" in run("learn model book.xlsx --target y", status=1).stderr


def test_nested_json_becomes_columns(run):
    records = [{"at": None, "v": [1, 2], "y": "a"}, {"at": {"lat": 0.5}, "v": [3, "NA"], "y": 1}]
    run("learn model - --target y --size 64", stdin="\n".join(map(json.dumps, records)))
    columns = json.loads(run("info model --json").stdout)["columns"]
    assert columns == {"v.0": "number", "v.1": "number", "at.lat": "number"}


ROWS = "".join(f"{n},{n % 2}\n" for n in range(1, 101))
REFUSED = {
    "row 2 is not JSON": b'{"x": 1, "y": 1}\n{"x": 2, "y"',
    "row 2 is not a JSON object": b'{"x": 1, "y": 1}\n[1]',
    "nested too deeply": b'{"x": ' + b"[" * 100_000,
    "row 1 is longer than the limit": b'{"x": "' + b"a" * 2**20,
    "is longer than the limit of 1,000": b'{"'
    + b"a" * 500_000
    + b'": ['
    + b"0," * 200_000
    + b"0]}",
    "a JSON array": b'[\n  {"x": 1, "y": 1}]',
    "--encoding": '{"x": "é", "y": 1}'.encode("cp1252"),
    "not utf-8 text": "x,y\n1,a\n".encode("utf-16"),
    "as an Excel workbook": b"PK\x03\x04 and no more",
    "Truncated": gzip.compress(f"x,y\n{ROWS}".encode())[:-20],
    "Parquet": b"PAR1 and no more",
    "row 3 opens a quote": b'x,y\n1,a\n2,"b\n3,a\n4,b\n',
    "no row has a label": b"x,y\n1,\n2,NA\n",
    "row 102, column 'x': 'low' is not a number": f"x,y\n{ROWS}".encode() + b"low,1\n" * 200,
    "row 102, column 'x': the mark in '1,500'": f"x,y\n{ROWS}".encode() + b'"1,500",1\n',
    "row 2, column 'x': the mark in '1.500'": b"x;y\n1.500;a\n250;b\n",
    "the limit for a file is 20,000": ",".join(["y", *(f"c{j}" for j in range(30_000))]).encode(),
    "too many columns": ",".join(f"c{j}" for j in range(300_000)).encode(),
    "the limit is 10,000": b"x,y\n" + b"".join(b"1,id%d\n" % n for n in range(20_000)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_gets_a_message_that_names_the_cause(run, message):
    Path("data").write_bytes(REFUSED[message])
    error = run("learn model data --target y --size 64", status=1).stderr.splitlines()[-1]
    assert error.startswith("error: data: ")
    assert message in error


def test_a_code_far_down_the_file_makes_its_column_a_category(run, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 32)
    Path("data.csv").write_text(f"x,y\n{ROWS}007,1\n")
    run("learn model data.csv --target y --size 64")
    assert json.loads(run("info model --json").stdout)["columns"] == {"x": "category"}


def test_a_column_that_starts_empty_is_read_by_its_later_values(run, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 32)
    Path("data.csv").write_text("x;y\n" + ";a\n" * 40 + "1,5;b\n2,5;b\n")
    run("learn model data.csv --target y --size 64")
    assert json.loads(run("info model --json").stdout)["columns"] == {"x": "number"}


@pytest.mark.parametrize("target", ["label", "amount"])
def test_rows_without_a_label_are_counted_and_left_out(run, customers, target):
    customers[5:].to_csv("clean.csv", index=False)
    gaps = customers.astype({target: object})
    gaps.loc[:4, target] = [None, " ", "NA", "#N/A", None]
    gaps.to_csv("gaps.csv", index=False)
    run(f"learn clean clean.csv --target {target} --size 64")
    for line in f"learn gaps gaps.csv --target {target} --size 64", "score gaps gaps.csv":
        assert run(line).stderr.count("skipping 5 rows without a label") == 1
    assert run("predict gaps gaps.csv").stdout == run("predict clean gaps.csv").stdout


def test_an_extra_column_is_named_once(run, customers):
    for day in range(3):
        customers[day::3].assign(**{"note": "x"} if day else {}).to_csv(f"{day}.csv", index=False)
    result = run("learn model 0.csv 1.csv 2.csv --target label --size 64")
    assert result.stderr.count("'note'") == 1


def test_many_categories_cost_no_more_than_few(run):
    peaks, rows = {}, np.arange(100_000)
    for n in 10, 10, 100_000:  # the first run also loads the kernels
        pd.DataFrame({"shop": rows % n, "y": rows % 2}).to_csv("data.csv", index=False)
        tracemalloc.start()
        run(f"calibrate {n} data.csv --target y --category shop --size 64")
        peaks[n] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peaks[100_000] < peaks[10] + 2e6
    assert Path("100000").stat().st_size < 1.1 * Path("10").stat().st_size


@pytest.fixture
def photos(run, rng):
    for name in "photos/cat/1.PNG", "photos/dog/old/1.png":
        Path(name).parent.mkdir(parents=True)
        Image.fromarray(rng.integers(256, size=(20, 30), dtype=np.uint8)).save(name)


def test_an_image_past_the_limit_is_refused_before_it_is_decoded(run, photos, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 599)
    Path("photos/cat/1.PNG").write_bytes(Path("photos/cat/1.PNG").read_bytes()[:60])
    assert (
        "cat/1.PNG: it has more than the limit" in run("learn m photos --size 36", status=1).stderr
    )


def test_train_and_test_are_not_taken_for_classes(run, photos):
    Path("all").mkdir()
    Path("photos").rename("all/train")
    assert "train seems to hold classes" in run("learn model all", status=1).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_link_to_a_folder_above_finds_no_image_twice(run, photos):
    Path("photos/dog/old/up").symlink_to("../..")
    run("learn model photos --size 36")
    assert load("model").n_samples_seen_ == 2
