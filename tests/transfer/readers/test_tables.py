from datetime import UTC, datetime

import pytest

from hmsync.transfer import import_path
from tests.support.transfer import skipped, texts, the, write, zipped

ROWS = 'Text,Kind,Date,Importance\n"Orders, and\nrefunds",decision,2025-11-02,0.8\nCafé,fact,,\n'


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        f"```csv\n{ROWS.replace(',,', ',N/A,NaN')}```\n",
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "Notes,,,\nExported on Monday,,,\n\n" + ROWS + ",,,\n",
        'sep=;\nText;Kind;Date;Importance\n"Orders, and\nrefunds";Decision;2025-11-02;0,8\n'
        "Café;fact\n",
        'text\tkind\tcreated at\timportance\n"Orders, and\nrefunds"\tdecision\t2025-11-02\t0.8\n'
        "Café\n",
    ],
)
def test_each_row_is_a_memory_however_it_was_saved(bring, store, content):
    assert bring(content, "m.csv").problems == []
    assert texts(store) == ["Café", "Orders, and\nrefunds"]
    row = the(store, "Orders")
    assert (row.kind, row.importance, row.at) == (
        "decision",
        0.8,
        datetime(2025, 11, 2, tzinfo=UTC),
    )


def test_a_table_without_a_name_is_known_by_its_header(bring):
    assert bring(ROWS).files == {"csv": 1}
    assert bring("Note, however, that this is prose\n").files == {"text": 1}


def test_one_column_keeps_its_commas(bring, store):
    bring('Note\nTea, not coffee\n"Milk, too"\n', "m.csv")
    assert texts(store) == ["Milk, too", "Tea, not coffee"]


def test_rows_without_a_text_column_keep_their_headers(store, tmp_path):
    path = write(tmp_path / "data/hosts.csv", "Host,Port\nkestrel,8443\n")
    assert skipped(import_path(store, path.parent), "no text column") == 1
    [warning] = import_path(store, path).warnings
    assert warning.line == 1 and "taken for the header" in warning.cause
    assert texts(store) == ["Host: kestrel\nPort: 8443"]


def test_a_bad_row_is_named_by_its_line(bring, store):
    report = bring('text,date\n"A\nB",\nC,01/02/2026\nD,x,y\n,2026-01-01\nE,\n"F\n', "m.csv")
    assert [problem.line for problem in report.problems] == [4, 5, 6, 8]
    assert texts(store) == ["A\nB", "E"]


def test_a_key_column_lets_no_row_overwrite_another(bring, store):
    bring("Key,Text\n1,Tea\n1,Milk\n", "drinks.csv")
    bring("Key,Text\n1,Port 8080\n", "ports.csv")
    assert texts(store) == ["Milk", "Port 8080", "Tea"]


def test_a_rows_name_is_its_title_or_else_its_text(bring, store):
    assert bring("Name,Notes\nPostgres,\nRedis,For the cache\n", "m.csv").problems == []
    assert texts(store) == ["For the cache", "Postgres"]
    assert [hit.memory.text for hit in store.search("redis")] == ["For the cache"]


def test_a_workbook_is_to_be_saved_as_csv(bring):
    [problem] = bring(zipped({"[Content_Types].xml": ""}), "m.xlsx").problems
    assert "Save it as CSV" in problem.cause
