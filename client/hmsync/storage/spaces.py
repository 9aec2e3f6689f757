"""The spaces on this device, as far as storing memories in them goes."""

from itertools import count

from msgspec import Struct

from hmsync.model.checks import check_label
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.limits import LABEL_CHARS_MAX
from hmsync.storage.database import Database

PERSONAL_ID = 1
# A space's `read_only` once this device is out of it. Stored homes hold these very texts.
REMOVED = "It was removed from the space. Ask for a new invite, and run `hmsync connect`."
DELETED = "The space was deleted by an admin. Run `hmsync space leave NAME` to drop this copy."

_SELECT = "SELECT id, name, salt, me, read_only FROM spaces"


class Space(Struct, frozen=True):
    id: int
    name: str
    salt: str
    me: str
    read_only: str | None


class Spaces:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Space]:
        with self._db.read() as connection:
            return [Space(*row) for row in connection.execute(f"{_SELECT} ORDER BY id")]

    def removed(self) -> tuple[int, ...]:
        """The company spaces that this device has learned it was removed from."""
        query = f"SELECT id FROM spaces WHERE read_only IN (?, ?) AND id != {PERSONAL_ID}"
        with self._db.read() as connection:
            return tuple(id for (id,) in connection.execute(query, (REMOVED, DELETED)))

    def get(self, space_id: int) -> Space:
        with self._db.read() as connection:
            row = connection.execute(f"{_SELECT} WHERE id = ?", (space_id,)).fetchone()
        if row is None:
            raise NotFound("That space is no longer on this device.", "See `hmsync space list`.")
        return Space(*row)

    def named(self, name: str) -> Space:
        check_label("space", name)
        with self._db.read() as connection:
            row = connection.execute(f"{_SELECT} WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise NotFound(f"There is no space {name!r} here.", "See `hmsync space list`.", "space")
        return Space(*row)

    def create(self, name: str, salt: str, me: str = "") -> Space:
        check_label("space", name)
        if len(name) > LABEL_CHARS_MAX:
            raise InvalidInput(f"The name is over {LABEL_CHARS_MAX} characters.", "Shorten it.")
        with self._db.write() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO spaces (name, salt, me) VALUES (?, ?, ?)", (name, salt, me)
            )
            if not connection.changes():
                raise InvalidInput(f"There is already a space {name!r}.", "Choose another name.")
            return self.named(name)

    def set_read_only(self, space_id: int, reason: str | None) -> None:
        with self._db.write() as connection:
            connection.execute("UPDATE spaces SET read_only = ? WHERE id = ?", (reason, space_id))

    def name_author(self, space_id: int, person: str, name: str) -> None:
        """Show `name` as the author of what `person` wrote."""
        with self._db.write() as connection:
            connection.execute("REPLACE INTO authors VALUES (?, ?, ?)", (space_id, person, name))

    def free_name(self, wanted: str) -> str:
        """A name for a space that someone else has named: theirs, numbered if it is taken here."""
        base = "".join(c for c in wanted if c.isprintable()).strip()[: LABEL_CHARS_MAX - 8]
        taken = {space.name for space in self.all()}
        numbered = (f"{base or 'space'}-{number}" for number in count(2))
        return base if base and base not in taken else next(n for n in numbered if n not in taken)

    def rename(self, space_id: int, name: str) -> None:
        with self._db.write() as connection:
            connection.execute("UPDATE spaces SET name = ? WHERE id = ?", (name, space_id))
