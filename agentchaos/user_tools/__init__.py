"""Playing a scenario on the tools and services that a project already has."""
