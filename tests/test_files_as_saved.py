"""Files as people save them read like clean ones, or get a message that names the cause."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from longhold.files import tables
from longhold.files.date_spellings import find_order, respell_dates
from longhold.files.images import read_image
from longhold.files.number_spellings import respell_numbers


def csv(table, **options):
    return table.to_csv(index=False, **{"lineterminator": "\n"} | options)


VARIANTS = {
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "bars and old line ends": lambda t: csv(t, sep="|", lineterminator="\r"),
    "byte-order mark": lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    "title": lambda t: "Customers,,,,,,\nExported: today, by me\n\n" + csv(t),
    "blank rows": lambda t: csv(t).replace("\n", "\n\n,,,,,,\n \n", 3) + "\n\n",
    "padding": lambda t: csv(t).replace(",", ", "),
    "trailing separator": lambda t: csv(t).replace("\n", ",\n"),
    "missing as NA": lambda t: csv(t, na_rep="NA"),
    "day first": lambda t: csv(t, date_format="%d/%m/%Y"),
    "month first": lambda t: csv(t, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda t: csv(t, date_format="%b %d, %Y"),
    "money": lambda t: csv(t.assign(amount=t.amount.map("${:,.2f}".format))),
    "joined end to end": lambda t: csv(t[:100]) + "\ufeff" + csv(t[100:]),
    "ruled header": lambda t: csv(t).replace("\n", "\n$,-,-,-,-,%,-\n", 1),
    "spreadsheet errors": lambda t: csv(t, na_rep="#DIV/0!"),
    "letter case": lambda t: csv(t.assign(city=t.city.str.upper())).replace("label", "LABEL"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_like_the_clean_table(run, customers, variant):
    Path("clean.csv").write_bytes(csv(customers).encode())
    Path("variant.csv").write_bytes(VARIANTS[variant](customers).encode())
    for name in "clean", "variant":
        run(f"learn {name} {name}.csv --target label --size 256")
    expected = run("predict clean clean.csv").stdout
    assert run("predict clean variant.csv").stdout == expected
    assert run("predict variant clean.csv").stdout == expected


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (b"x,y\n01/02/2026,a\n03/04/2026,b\n", "day or the month first", "--date-order dmy"),
        (b"x;y\n1,234;a\n5,678;b\n", "decimals or thousands", "--decimal comma"),
        ("x,y\n1,é\n2,b\n".encode("cp1252"), "--encoding", "--encoding cp1252"),
        ("x,y\n1,é\n2,b\n".encode("utf-16"), "--encoding", "--encoding utf-16"),
    ],
)
def test_what_is_ambiguous_gets_a_message_with_a_remedy(run, content, message, remedy):
    Path("data.csv").write_bytes(content)
    assert message in run("learn model data.csv --target y --size 64", status=1).stderr
    run(f"learn model data.csv --target y --size 64 {remedy}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("x,y", "no rows"),
        ("x,y\n\n", "no rows"),
        ("1.5e+00,2\n3.5,4\n", "must name the columns"),
        ("7,2\n3,4\n", "must name the columns"),
        ("x,label\n1,n\n2,y\n3,n\n", "column 'y' is missing"),
        ("x,y\na,1.5\nb,2.5\nTotal,4\n", "row 4 looks like a row of totals"),
    ],
)
def test_a_file_that_is_no_table(run, content, message):
    Path("data.csv").write_text(content)
    assert message in run("learn model data.csv --target y", status=1).stderr


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("-1.234,5", ",", -1234.5),
        ("1\u00a0234,5 €", ",", 1234.5),
        ("1.234", ",", 1234),
        ("1,5E-3", ",", 0.0015),
        ("($12)", ".", -12),
        ("12-", ".", -12),
        ("\u221212", ".", -12),
        ("12.5%", ".", 0.125),
    ],
)
def test_numbers(cell, mark, value):
    respelled, word, missing = respell_numbers(pa.array([cell, "low", None]), mark).to_pylist()
    assert (float(respelled), word, missing) == (value, "low", None)


def test_decimal_commas_with_gaps():
    cells = pa.array(["skipped", "-1,5", "NA", None, " 2 ", ","])
    assert respell_numbers(cells[1:5], ",").to_pylist() == [-1.5, None, None, 2]
    assert respell_numbers(cells[1:], ",")[-1].as_py() == ","


def test_the_order_of_a_date_may_be_settled_far_down_the_file():
    batches = [pa.array(["01/02/2026"]), pa.array(["02/13/2026 12:30 am", "31/31/2026"])]
    assert find_order(batches) == "mdy"
    assert respell_dates(batches[1], "mdy").to_pylist() == ["2026-02-13T00:30", "31/31/2026"]


def test_image_modes(rng, tmp_path):
    def reread(image, name="image.png", **options):
        image.save(tmp_path / name, **options)
        return read_image(str(tmp_path / name))

    pixels = rng.integers(0, 256, (6, 9, 3), np.uint8)
    image, deep = Image.fromarray(pixels), pixels[..., 0].astype(np.uint16) * 257
    assert_array_equal(reread(image.convert("RGBA")), pixels)
    assert_array_equal(reread(image.convert("CMYK"), "image.tif"), pixels)
    assert_array_equal(reread(image.quantize()), image.quantize().convert("RGB"))
    assert_array_equal(reread(Image.fromarray(deep)), deep)
    assert_array_equal(reread(Image.new("RGBA", (2, 2))), 128)

    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    assert_array_equal(reread(image.rotate(90, expand=True), exif=exif), pixels)


def test_the_order_is_not_guessed_for_a_column_that_changes_spelling(run, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 4)
    Path("data.csv").write_text("x,y\n" + "2026-01-31,a\n" * 4 + "03/04/2026,b\n")
    message = run("learn model data.csv --target y --size 64", status=1).stderr
    assert "row 6, column 'x': '03/04/2026' could have the day" in message
