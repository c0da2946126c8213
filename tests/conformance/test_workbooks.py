"""A workbook gives the same model and the same results as its CSV."""

import csv
import datetime

import numpy as np
import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEADER = ["area", "town", "lift", "built", "sold", "price"]


def flats():
    first = datetime.datetime(2024, 1, 1, 12, 30)
    return [
        [
            None if i == 7 else 30 + i * 67 % 171 + 0.125,
            ["Köln", 'The "Docks"', "A & B"][i % 3],
            i % 2 == 0,
            datetime.date(1950 + i * 7 % 60, 1 + i % 12, 13),
            first + datetime.timedelta(hours=i * 37 % 500),
            100000 + i * 67 % 171 * 1000,
        ]
        for i in range(60)
    ]


def sheet_of(rows, above=()):
    book = openpyxl.Workbook()
    for row in [*above, HEADER, *rows]:
        book.active.append(row)
    return book


@pytest.fixture
def expect_as_csv(cli, tmp_path):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *flats()])
    cli("new --data t.csv --target price -o csv.weft")
    cli("run csv.weft t.csv -o csv.npy")

    def check(book, flags=""):
        book.save(tmp_path / "t.xlsx")
        cli(f"new --data t.xlsx --target price -o xlsx.weft {flags}")
        for model, data in [("xlsx", "t.csv"), ("csv", f"t.xlsx {flags}")]:
            cli(f"run {model}.weft {data} -o found.npy")
            np.testing.assert_array_equal(
                np.load(tmp_path / "found.npy"), np.load(tmp_path / "csv.npy")
            )

    return check


def test_a_title_and_notes_are_passed_over(expect_as_csv):
    book = sheet_of(flats(), above=[["Flats sold in 2024"], []])
    book.create_sheet("Notes", 0).append(["Made by the sales office"])
    expect_as_csv(book)


def test_dates_from_1904_and_text_in_runs(expect_as_csv):
    book = sheet_of(flats())
    book.epoch = CALENDAR_MAC_1904
    book.active["B2"] = CellRichText("Kö", TextBlock(InlineFont(b=True), "ln"))
    expect_as_csv(book)


def test_of_two_tables_one_must_be_named(cli, tmp_path, expect_as_csv):
    book = sheet_of(flats())
    book.active.title = "Sold"
    other = book.create_sheet("Rented", 0)
    for row in [HEADER, *flats()[:9]]:
        other.append(row)
    expect_as_csv(book, "--sheet sold")
    expect_as_csv(book, "--sheet 2")
    assert "'Rented', 'Sold' with --sheet" in cli("run csv.weft t.xlsx", refused=True)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("=A2*2", "row 5, column 1: the formula was never computed"),
        ("#DIV/0!", "line 5, column 'area'"),
    ],
)
def test_a_cell_without_a_value_is_named(cli, tmp_path, cell, message):
    book = sheet_of(flats())
    book.active["A5"] = cell
    book.save(tmp_path / "t.xlsx")
    assert message in cli("new --data t.xlsx --target price -o m.weft", refused=True)
