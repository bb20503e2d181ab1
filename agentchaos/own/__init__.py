"""Running the catalogue on the entry point, tools and services that a project already has."""
