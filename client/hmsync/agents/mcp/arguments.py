"""Types of arguments that several tools take."""

from typing import Annotated

from pydantic import BeforeValidator, Field

Budget = Annotated[int, Field(ge=150, le=20_000)]
# Not `str | None`, for which the SDK would parse the text as JSON if it could.
OptionalText = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
