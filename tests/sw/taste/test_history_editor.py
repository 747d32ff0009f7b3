from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from hdloom.support.errors import InputError
from hdloom.taste import HistoryEditor, Tasting, read_profile
from hdloom.taste.history import editor as editor_module


@pytest.fixture
def create_editor(working_directory, catalogue):
    return lambda name, profile_name=None: HistoryEditor(
        Path(name), catalogue.records, catalogue.schema, profile_name
    )


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.json", "a.jsonl"])
def test_editor_adds_corrects_and_removes_tastings(create_editor, catalogue, name):
    editor = create_editor(name)
    for record in ("Sencha", "Keemun", "Sencha", "Matcha"):
        editor.add_tasting(record, "liked", 1.5)
    editor.correct_tasting("g03", "disliked", number=1)
    editor.remove_tasting("keemun")
    editor.correct_tasting("g05", "liked", 2)
    expected = [Tasting("g03", "disliked", 1.5), Tasting("g03", "liked", 1.5), Tasting("g05", "liked", 2)]
    assert read_profile(name, catalogue).tastings == expected


def test_csv_edit_preserves_dialect_and_other_cells(create_editor):
    content = '\ufeffMy teas\r\nTitle;Verdict;Strength;Shop\r\nSencha;liked;0,5;"a;b"\r\n'.encode()
    Path("a.csv").write_bytes(content)
    create_editor("a.csv").add_tasting("Keemun", "disliked", 1.5)
    assert Path("a.csv").read_bytes() == content + b"Keemun;disliked;1,5;\r\n"
    create_editor("a.csv").remove_tasting("Keemun")
    assert Path("a.csv").read_bytes() == content


def test_notes_are_never_written_as_formulas(create_editor):
    for name in ("a.csv", "a.xlsx"):
        create_editor(name).add_tasting("Sencha", "liked", notes="=1+1")
    cell = openpyxl.load_workbook("a.xlsx").active["E2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s") and ",'=1+1" in Path("a.csv").read_text()


def test_editor_rejects_workbook_with_formulas(create_editor):
    create_editor("a.xlsx").add_tasting("Sencha", "liked")
    workbook = openpyxl.load_workbook("a.xlsx")
    workbook.create_sheet()["A1"] = "=1+1"
    workbook.save("a.xlsx")
    original_content = Path("a.xlsx").read_bytes()
    with pytest.raises(InputError, match="formulas"):
        create_editor("a.xlsx").add_tasting("Keemun", "liked")
    assert Path("a.xlsx").read_bytes() == original_content


@pytest.mark.parametrize("name", ["a.xls", "a.parquet", "a.safetensors"])
def test_editor_rejects_read_only_format(create_editor, name):
    with pytest.raises(InputError, match="not edited"):
        create_editor(name).add_tasting("Sencha", "liked")
    assert not Path(name).exists()


def test_edit_preserves_other_profiles(create_editor, catalogue):
    for profile_name in ("Ana", "Bo"):
        create_editor("a.csv", profile_name).add_tasting("Sencha", "liked")
    create_editor("a.csv", "ana").correct_tasting("Sencha", "disliked")
    verdicts = [
        read_profile("a.csv", catalogue, profile_name).tastings[0].verdict for profile_name in ("Ana", "Bo")
    ]
    assert verdicts == ["disliked", "liked"]


def test_concurrent_additions_lose_no_tasting(create_editor, catalogue):
    record_ids = catalogue.records.ids[:8]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda record_id: create_editor("a.csv").add_tasting(record_id, "liked"), record_ids))
    assert sorted(tasting.record for tasting in read_profile("a.csv", catalogue).tastings) == record_ids


def test_edit_times_out_while_history_is_locked(create_editor, monkeypatch):
    monkeypatch.setattr(editor_module, "_LOCK_TIMEOUT_SECONDS", 0)
    with editor_module._lock_history(Path("a.csv")):
        with pytest.raises(InputError, match=r"cannot acquire lock .* for a\.csv \(timeout=0 s\)"):
            create_editor("a.csv").add_tasting("Sencha", "liked")
    assert not Path("a.csv").exists()
