import tempfile

import pytest


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_the_demo_answers_paraphrases_and_leaves_nothing(
    real_model, cli, temporary_folder, scratch_user
):
    outcome = cli("demo", "--json").json
    for answer, word in zip(outcome["answers"], ("Postgres", "Fridays", "thumbnails"), strict=True):
        assert word in answer["answer"]
    assert "credit note PDF" in outcome["briefing"]
    assert "whole cents" in outcome["file_note"]
    assert outcome["merged"] == "Release plan\nFreeze: Tuesday\nShip: Thursday"
    assert (outcome["received"], outcome["readable_on_relay"]) == (outcome["stored"], 0)
    assert list(temporary_folder.glob("hmsync*")) == list(scratch_user.glob("hmsync*")) == []


def test_the_demo_takes_a_file_of_notes(cli, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_bytes("\ufeffThe café opens at nine\r\n\r\nBins go out on Tuesday\r\n".encode())
    shown = cli("demo", notes, "--ask", "when do bins go out?").out
    assert "gets 2 notes" in shown
    assert "when do bins go out?\n     Bins go out on Tuesday" in shown
    notes.write_text("\n")
    assert "is empty" in cli("demo", notes).err
