"""A pack's tools as Inspect offers them to a model."""

from typing import Any, Self

from inspect_ai.model import Model, ModelName
from inspect_ai.tool import ToolInfo, ToolParams

from orchestrator._packs.toolspec import ToolSpec

from . import compat


class _FastCopyTool(ToolInfo):
    """A tool's description that is cheap to copy."""

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Inspect copies every tool twice a turn, and pydantic's own way is several times slower."""
        if type(self.parameters) is not ToolParams:
            return self.model_copy()  # What is sent of a written schema cannot be changed.
        return self.model_validate(self.model_dump(exclude_unset=True))


def tool_info(spec: ToolSpec, model: Model) -> ToolInfo:
    parameters = tool_parameters(spec, model)
    return _FastCopyTool(name=spec.name, description=spec.description, parameters=parameters)


def tool_parameters(spec: ToolSpec, model: Model | None = None) -> ToolParams:
    if spec.verbatim and not (model and is_bedrock(model)):
        return compat.schema_as_written(spec.parameters, spec.schema)
    return ToolParams(**spec.schema)


def is_bedrock(model: Model) -> bool:
    """Its models refuse some keywords of a schema, and a conversation that the assistant opens."""
    return ModelName(model).api == "bedrock"
