import json
from typing import NamedTuple

from click.testing import CliRunner

from hmsync.cli.main import run


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def hmsync(*arguments, input=None, home=None):
    """Run a command line in this process."""
    line = [*(["--home", home] if home else []), *arguments]
    with CliRunner().isolation(input=input) as (out, err, _):
        code = run([str(argument) for argument in line])
        return Outcome(code, out.getvalue().decode(), err.getvalue().decode())
