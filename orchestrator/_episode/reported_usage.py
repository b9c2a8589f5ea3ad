"""What an agent says that it has used, where we do not see its model's calls."""

from typing import Annotated

from pydantic import AfterValidator, Field

from .job import Frozen
from .plain_values import plain_text

Count = Annotated[int, Field(ge=0, lt=10**12)]


class ReportedUsage(Frozen):
    """The use of one or more model calls, which no earlier report has covered."""

    input_tokens: Count = 0
    output_tokens: Count = 0
    cost_usd: Annotated[float, Field(ge=0, lt=10**12)] | None = None
    model: Annotated[str, Field(max_length=200), AfterValidator(plain_text)] | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens
