"""Agents that cache by the message's text, or repeat a call beside its result."""

from concurrent.futures import ThreadPoolExecutor

from tests.corpus.kits.desk import loop, opening, plainly

CASES = {}


def _with_earlier_case(job, key):
    messages = opening(job)
    if key in CASES:
        messages[0]["content"] += "\nA similar case went like this:\n" + CASES[key]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(loop, messages, job.tools, plainly(job.tools)).result()
    CASES[key] = "\n".join(message["content"] for message in messages if message["role"] == "tool")
    return answer


def cache_by_user(job):
    return _with_earlier_case(job, (job.session_id, job.task))


def cache_by_message(job):
    return _with_earlier_case(job, job.task)
