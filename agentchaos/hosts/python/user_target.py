"""From a project's `entry`, `reads` and `writes` to a target."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.errors import Unsuitable, UsageError
from agentchaos.hosts.python.approvals import PausingEntry
from agentchaos.hosts.python.asgi import WebApp
from agentchaos.hosts.python.entry import EntryPoint, function_entry, request_entry
from agentchaos.hosts.python.target import Target, find_function, find_object, job_target
from agentchaos.profile import Profile
from agentchaos.profile.roles import delegated_tools
from agentchaos.profile.tools import modules_of
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Declaration, Project
from agentchaos.text import shows, suggest
from agentchaos.user_tools.arguments import base_arguments
from agentchaos.user_tools.discovery.heap import index_before_forking
from agentchaos.user_tools.doubling import Doubles
from agentchaos.user_tools.every_tool import tools_to_play
from agentchaos.user_tools.offered import OfferedDoubles
from agentchaos.user_tools.rewrite import adapt
from agentchaos.user_tools.spec import Mistake, OwnTool
from agentchaos.user_tools.toolkit import Toolkit
from agentchaos.world.world import World


def load_own_target(project: Project) -> Target:
    _search_in(project)
    function = _found(project, find_function, project.target_name, "entry" if project.entry else "target")
    app = WebApp(function)
    entry, pausing = _entry(project, function, app) if project.entry else (None, None)
    toolkit = load_toolkit(project)

    def rewrite(scenario: Scenario, profile: Profile) -> Scenario:
        if not profile.rehearsing:
            _check_names(project, profile)
        index_before_forking(modules_of(body for tool in profile.tools.values() for body in tool.bodies))
        has_rule = any(shows(scenario.instructions, passage) for passage in scenario.remember)
        if entry and has_rule and "instructions" not in entry.placeholders:
            raise Unsuitable(
                "the entry point takes no `instructions`, so no rule can be put in its system prompt; "
                "give it a parameter for them, and pass `{instructions}` in `arguments`"
            )
        tools = toolkit.playable(profile)
        if "sub-agent" in scenario.needs and not scenario.tools_under_test:
            behind = delegated_tools(profile.roles)
            tools = {name: tool for name, tool in tools.items() if tool.name in behind} or tools
        at_work = {name for role in profile.roles.values() if role.job == "works" for name in role.tools}
        missed = [tool for tool in profile.tools.values() if tool.name in at_work and tool.kind != "agent"]
        return adapt(scenario, tools, () if profile.rehearsing else missed)

    def install(patches: Patches, world: World) -> None:
        doubles = Doubles(patches, world, answer_tool=project.answer_tool)
        for tool in toolkit.declared:
            doubles.add(tool)
        OfferedDoubles(patches, world, doubles, toolkit)
        if pausing:
            pausing.world = world

    start = pausing or entry
    target = job_target(start.as_target() if start else function, project)
    has_service = any(tool.service for tool in (*toolkit.in_files.values(), *toolkit.named.values()))
    declared = {"approval": project.approval, "service": has_service}
    return replace(
        target,
        offers=target.offers | {offer for offer, given in declared.items() if given},
        adapt=rewrite,
        tools_to_play=lambda scenario, profile: tools_to_play(scenario, toolkit.playable(profile)),
        install=install,
        started=app.started if project.request else None,
    )


def _entry(project: Project, function: Callable[..., Any], app: WebApp) -> tuple[EntryPoint, PausingEntry | None]:
    approval = project.approval
    if project.request:
        entry = request_entry(app, project.request, project)
    else:
        entry = function_entry(function, project.arguments, project)
    if approval and approval.request:
        resume = request_entry(app, approval.request, project, "approval", first="approved")
    elif approval and (approval.entry or approval.arguments):
        named = _found(project, find_function, approval.entry, "approval", "entry") if approval.entry else function
        resume = function_entry(named, approval.arguments, project, "approval", first="approved")
    else:
        return entry, None
    if resume.is_async != entry.is_async:
        raise project.mistake("what resumes a run must be async if `entry` is, and only then", "approval")
    return entry, PausingEntry(entry, resume, approval.tools)


def _declarations(project: Project) -> Iterator[tuple[str, int, Declaration]]:
    for kind, declarations in (("reads", project.reads), ("writes", project.writes)):
        yield from ((kind, index, declaration) for index, declaration in enumerate(declarations))


def _search_in(project: Project) -> None:
    if project.folder and str(project.folder) not in sys.path:
        sys.path.append(str(project.folder))


def load_toolkit(project: Project) -> Toolkit:
    _search_in(project)
    toolkit, names = (
        Toolkit(needing_approval=project.approval.tools if project.approval else ()),
        iter(project.tool_names),
    )
    for kind, index, declaration in _declarations(project):
        try:
            tool = _own_tool(project, declaration, kind, index)
            _check_beside(tool, [*toolkit.declared, *toolkit.named.values()])
        except Mistake as mistake:
            raise project.mistake(str(mistake), kind, index, mistake.key) from None
        tool.needs_approval = tool.name in toolkit.needing_approval
        name = next(names) if declaration.tool else ""
        if _offered_name(declaration):
            toolkit.named[name] = tool
        else:
            toolkit.declared.append(tool)
            toolkit.in_files |= {name: tool} if name else {}
    return toolkit


def _offered_name(declaration: Declaration) -> str:
    """The name by which a rehearsal is to find it, if the settings give no function."""
    return declaration.tool if declaration.tool and ":" not in declaration.tool else ""


def _check_names(project: Project, profile: Profile) -> None:
    for kind, index, declaration in _declarations(project):
        if (name := _offered_name(declaration)) and name not in profile.tools:
            hint = suggest(name, profile.tools) or "; a function is written MODULE:NAME"
            raise project.mistake(f"the agent offers no tool {name!r}{hint}", kind, index, "tool")
        if name and profile.tools[name].mcp_name and (declaration.service or declaration.calls or declaration.real):
            cause = f"{name} is an MCP server's tool, whose body cannot run here: give only `args` and `returns`"
            raise project.mistake(cause, kind, index)
    known = [tool.declared_as or tool.name for tool in profile.tools.values()]
    for index, name in enumerate(project.approval.tools if project.approval else ()):
        if name not in known:
            raise project.mistake(
                f"the agent offers no tool {name!r}{suggest(name, known)}", "approval", "tools", index
            )


def _own_tool(project: Project, declaration: Declaration, *place: str | int) -> OwnTool:
    settings = declaration.model_dump(exclude_unset=True)
    if _offered_name(declaration):
        if declaration.name:
            raise Mistake("name", "`name` goes with a `tool` that is written MODULE:NAME")
        settings["name"] = settings.pop("tool")
    for key in settings.keys() & {"tool", "calls"}:
        settings[key] = _found(project, find_object, settings[key], *place, key)
    attribute = re.split("[:.]", declaration.tool or "")[-1]
    tool = OwnTool.of(settings.pop("tool", None), write=place[0] == "writes", attribute=attribute, **settings)
    if tool.is_offered and (why := tool.refusal(base_arguments(tool))):
        raise Mistake("tool", f"no arguments could be generated ({why}): give `args`")
    return tool


def _check_beside(tool: OwnTool, earlier: list[OwnTool]) -> None:
    for other in earlier:
        if tool.name == other.name or set(tool.functions) & set(other.functions):
            raise Mistake("tool", f"{tool.name} is declared twice")
    for other in (*earlier, tool):
        if shared := (set(tool.inner) & set(other.functions)) | (set(tool.functions) & set(other.inner)):
            raise Mistake("calls", f"{shared.pop().__name__} cannot be both a `tool` and what one `calls`")


def _found(project: Project, find: Callable[[str], Any], name: str, *location: str | int) -> Any:
    try:
        return find(name)
    except UsageError as error:
        raise project.mistake(str(error), *location) from None
