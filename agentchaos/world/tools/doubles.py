"""Tool doubles as plain typed functions, which every framework's tool decorator accepts."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, cast

from pydantic_core import to_jsonable_python

from agentchaos.json_values import PYTHON_TYPES
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.world.tools.execution import Execution, asked_for, could_be_mangled, execute
from agentchaos.world.world import World


def make_double(
    world: World, name: str, agent: int | None, *, asynchronous: bool = False, spare_direct: bool = False
) -> Callable[..., Any]:
    """A scenario's faults are aimed at the calls of its plan, so it spares the agent's own. A test does not."""
    spec = world.scenario.tools[name]
    annotations = {parameter: PYTHON_TYPES[kind] for parameter, kind in spec.parameters.items()}
    returns = type(spec.returns) if spec.returns is not None else None
    signature = inspect.Signature(
        [inspect.Parameter(k, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=v) for k, v in annotations.items()],
        return_annotation=returns,
    )

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Execution:
        key = kwargs.pop(KEY_PARAMETER, None) if spec.write else None
        arguments = signature.bind(*args, **kwargs).arguments
        # An agent built once keeps the first job's tools, so the caller's context comes first.
        caller = world.caller(agent)
        given = to_jsonable_python(arguments, fallback=repr, bytes_mode="base64")
        issued = asked_for(world, name, given, caller)
        direct = not (issued or could_be_mangled(world, name, given, caller))
        spared = direct and spare_direct
        return execute(world, name, given, caller, key=key, issued=issued, direct=direct, spared=spared)

    def plain(*args: Any, **kwargs: Any) -> Any:
        return world.wait_out(begin(args, kwargs))

    async def awaitable(*args: Any, **kwargs: Any) -> Any:
        return await world.await_out(begin(args, kwargs))

    double: Any = awaitable if asynchronous else plain
    # smolagents refuses a function whose docstring does not describe each argument.
    described = "".join(f"\n    {parameter}: The {parameter.replace('_', ' ')}." for parameter in annotations)
    double.__doc__ = (spec.description or f"{name.replace('_', ' ').capitalize()}.") + (
        f"\n\nArgs:{described}" if described else ""
    )
    double.__name__ = double.__qualname__ = name
    double.__annotations__ = hints = {**annotations, "return": returns}
    if sys.version_info >= (3, 14):  # From then on it is this that functools.wraps copies.
        double.__annotate__ = lambda form: dict(hints)
    double.__dict__["__signature__"] = signature
    return cast(Callable[..., Any], double)
