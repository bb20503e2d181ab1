"""Every fault, by its Python name. In a scenario file `RateLimit` is written `rate-limit`."""

from agentchaos.faults.base import Fault as Fault
from agentchaos.faults.base import ModelTurn as ModelTurn
from agentchaos.faults.base import ToolRun as ToolRun

# With stars, defining a fault is all that it takes to export it, to type checkers too.
from agentchaos.faults.mcp import *  # noqa: F403
from agentchaos.faults.model import *  # noqa: F403
from agentchaos.faults.storage import *  # noqa: F403
from agentchaos.faults.stream import *  # noqa: F403
from agentchaos.faults.tool import *  # noqa: F403
from agentchaos.faults.variants import Variants as Variants
