"""What an agent says that it has used, where we do not see its model's calls."""

import abc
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


class ReportsUsage(abc.ABC):
    """The part of every seat that takes an agent's word for its usage."""

    def report_usage(
        self,
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cost_usd: float | None = None,
        model: str | None = None,
    ) -> None:
        """Add what your own model calls have used since the last report."""
        self._report(
            ReportedUsage(
                input_tokens=input_tokens or 0,
                output_tokens=output_tokens or 0,
                cost_usd=cost_usd,
                model=model,
            )
        )

    @abc.abstractmethod
    def _report(self, used: ReportedUsage) -> None: ...
