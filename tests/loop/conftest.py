from tests.servers import postgres_server, postgres_url  # noqa: F401
