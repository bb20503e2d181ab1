"""Choosing the way from one role towards another, which offers the tool that the plan calls next."""

from collections import deque
from collections.abc import Collection

from agentchaos.profile import Profile
from agentchaos.profile.roles import ANY_READ, ANY_WRITE, KnownRole, Way
from agentchaos.scenario.spec import Scenario


def as_listed(name: str, scenario: Scenario) -> str:
    """A tool of the scenario, as `KnownRole.tools` holds it."""
    spec = scenario.tools.get(name)
    return name if spec is None or spec.own else ANY_WRITE if spec.write else ANY_READ


def way_to(wanted: str, start: KnownRole, profile: Profile, later: Collection[str] = ()) -> Way | None:
    """The first step of the shortest route. A router may choose only once, so it looks to the `later` tools too."""
    routes = [(way, _distances(way, profile, wanted)) for way in _ways_from(start, profile)]
    routes = [(way, reach) for way, reach in routes if wanted in reach]
    routes.sort(key=lambda route: (0 if route[0].call else -len(route[1].keys() & set(later)), route[1][wanted]))
    return routes[0][0] if routes else None


def _distances(first: Way, profile: Profile, wanted: str) -> dict[str, int]:
    queue, seen, found = deque([(first, 1)]), set[str](), dict[str, int]()
    while queue:
        way, distance = queue.popleft()
        if "{tool}" in str(way.reply):
            found.setdefault(wanted, distance)  # A search finds whichever tool it is asked for.
        for key in way.to:
            if key not in seen and (role := profile.roles.get(key)):
                seen.add(key)
                found = dict.fromkeys(role.tools, distance) | found
                queue.extend((onward, distance + 1) for onward in _ways_from(role, profile))
    return found


def _ways_from(role: KnownRole, profile: Profile) -> list[Way]:
    """A tool leads to the same place whoever calls it."""
    calls = (way for other in profile.roles.values() for way in other.ways if way.call in role.tools)
    return [*(way for way in role.ways if not way.call), *calls]
