"""What the demo stores and asks."""

from pathlib import Path

from hmsync.model.errors import InvalidInput

FILE_BYTES_MAX = 16 * 1024 * 1024
_QUESTIONS = 3

_NOTES = """\
We chose Postgres for orders, because refunds need transactions.
Never deploy on Fridays: nobody is on call over the weekend.
The checkout page got slow because thumbnails were resized on every request.
Invoices are rounded half to even, as the accountants asked.
The staging certificate is renewed by a cron job on the bastion host.
Lunch order: two falafel wraps and a lemonade.
"""
_PARAPHRASES = """\
Which database do we use?
Can I ship a release at the end of the week?
What caused the poor performance when paying?
"""


def built_in_notes() -> tuple[list[str], list[str]]:
    return _NOTES.splitlines(), _PARAPHRASES.splitlines()


def notes_from(file: Path) -> tuple[list[str], list[str]]:
    """The file's lines, and questions made of the longest words of a few of them."""
    with file.open("rb") as stream:
        content = stream.read(FILE_BYTES_MAX + 1)
    if len(content) > FILE_BYTES_MAX:
        raise InvalidInput(f"{file} is over {FILE_BYTES_MAX:,} bytes.", "Give a smaller file.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None
    notes = [line.strip() for line in text.splitlines() if line.strip()]
    if not notes:
        raise InvalidInput(f"{file} is empty.", "Give a file with one note on each line.")
    asked_about = notes[:: max(1, len(notes) // _QUESTIONS)][:_QUESTIONS]
    return notes, [" ".join(sorted(note.split(), key=len)[-3:])[:200] for note in asked_about]
