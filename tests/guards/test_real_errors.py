"""What the guards make of the errors that real libraries raise against loopback servers."""

import asyncio
import http.server
import json
import smtplib
import socket
import sqlite3
import subprocess
import threading
import urllib.request
from contextlib import closing

import aiohttp
import botocore.config
import botocore.exceptions
import botocore.session
import httpx
import openai
import psycopg
import pytest
import redis
import requests
import sqlalchemy

from agentchaos import guards as g
from agentchaos.guards.failures import is_overflow, is_transient, nothing_was_sent, retry_after


class Flaky(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length") or 0))
        how = self.path.split("/")[1]
        if how == "dropped":
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(200 if how == "half" else int(how))
        self.send_header("retry-after", "7")
        self.send_header("content-length", "99" if how == "half" else "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


def raised(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    pytest.fail("nothing was raised")


async def with_aiohttp(url):
    async with aiohttp.ClientSession(raise_for_status=True) as session, session.get(url) as response:
        await response.read()


def with_urllib(url):
    try:
        with urllib.request.urlopen(url) as response:
            response.read()
    except urllib.error.HTTPError as error:
        error.close()
        raise


AWS = botocore.session.get_session()


def with_botocore(url):
    once = botocore.config.Config(retries={"total_max_attempts": 1})
    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    with closing(AWS.create_client("bedrock-runtime", "us-east-1", endpoint_url=url, config=once, **keys)) as client:
        client.converse(modelId="m", messages=[])


CLIENTS = {
    "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
    "botocore": with_botocore,
    "httpx": lambda url: httpx.get(url, verify=False).raise_for_status(),
    "requests": lambda url: requests.get(url).raise_for_status(),
    "urllib": with_urllib,
}


@pytest.mark.parametrize("client", CLIENTS)
def test_http_errors(client, site, closed_port):
    urls = {how: f"{site}/{how}" for how in ("503", "429", "404", "dropped", "half")}
    urls["refused"] = f"http://127.0.0.1:{closed_port}"
    errors = {how: raised(CLIENTS[client], url) for how, url in urls.items()}
    assert [how for how, error in errors.items() if not is_transient(error)] == ["404"]
    assert [how for how, error in errors.items() if nothing_was_sent(error)] == ["429", "refused"]
    assert retry_after(errors["429"]) == 7


def test_servers_of_other_kinds_that_are_down(closed_port):
    engine = sqlalchemy.create_engine(f"postgresql+psycopg://127.0.0.1:{closed_port}")
    for connect in (
        lambda: psycopg.connect(host="127.0.0.1", port=closed_port),
        engine.connect,
        redis.Redis.from_url(f"redis://127.0.0.1:{closed_port}").ping,
        lambda: smtplib.SMTP("127.0.0.1", closed_port, "localhost"),
    ):
        assert is_transient(raised(connect))


def test_a_busy_database_is_told_from_bad_sql(postgres_url, tmp_path):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        assert not is_transient(raised(connection.execute, "SELECT * FROM missing"))
        assert is_transient(raised(connection.execute, "SELECT pg_terminate_backend(pg_backend_pid())"))
    with closing(sqlite3.connect(tmp_path / "db")) as holder, closing(sqlite3.connect(tmp_path / "db", 0)) as waiter:
        assert not is_transient(raised(waiter.execute, "SELECT * FROM missing"))
        holder.execute("BEGIN EXCLUSIVE")
        assert is_transient(raised(waiter.execute, "BEGIN EXCLUSIVE"))


def aws_error(code):
    return botocore.exceptions.ClientError(
        {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": 400}}, "Get"
    )


def in_stream(code):
    return openai.APIError("Provider returned error", httpx.Request("POST", "http://localhost"), body={"code": code})


def with_status(status, message="", **headers):
    response = httpx.Response(status, headers=headers)
    return httpx.HTTPStatusError(message, request=httpx.Request("POST", "http://localhost"), response=response)


@pytest.mark.parametrize(
    ("error", "transient"),
    [
        (smtplib.SMTPServerDisconnected(), True),
        (smtplib.SMTPDataError(451, b"try later"), True),
        (smtplib.SMTPDataError(554, b"spam"), False),
        (aws_error("ProvisionedThroughputExceededException"), True),
        (aws_error("ValidationException"), False),
        (botocore.exceptions.EventStreamError({"Error": {"Code": "modelStreamErrorException"}}, "Converse"), True),
        (botocore.exceptions.EventStreamError({"Error": {"Code": "validationException"}}, "Converse"), False),
        (in_stream(502), True),
        (in_stream(429), True),
        (in_stream(400), False),
        (with_status(500, **{"x-should-retry": "false"}), False),
        (type("LedgerUnavailable", (Exception,), {})(), True),
        (ExceptionGroup("in a task group", [ConnectionResetError()]), True),
        (subprocess.CalledProcessError(1, "make"), False),
        (FileNotFoundError(2, "connection.txt"), False),
        (json.JSONDecodeError("timeout", "", 0), False),
    ],
)
def test_codes_and_names_decide_and_messages_do_not(error, transient):
    assert is_transient(error) == transient


@pytest.mark.parametrize(
    "words", ["You have reached your specified API usage limits.", "Your credit balance is too low"]
)
def test_a_billing_400_turns_to_the_fallback(words):
    def ask(model="main"):
        if model == "main":
            raise with_status(400, words)
        return model

    assert g.ModelFallback("spare").wrap(ask)() == "spare"


@pytest.mark.parametrize(
    "words",
    [
        "the request exceeds the available context size",
        "The input (9 tokens) is longer than the model's context length (8 tokens).",
        "Current length is 9 while limit is 8",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "model's maximum context limit",
        "maximum input length is 8 tokens",
        "Input too long: 9 input tokens, limit is 8",
    ],
)
def test_overflow_in_the_words_of_compatible_servers(words):
    assert is_overflow(with_status(400, words))
