"""Seeded plans of repeated writes, played by forked workers that are killed and that race each other."""

import asyncio
import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count, groupby, pairwise

import pytest

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards
from agentchaos.loop.transcript import Transcript
from tests.loop.test_agent import Scripted, calls

SEEDS = range(int(os.environ.get("AGENTCHAOS_EFFECT_SEEDS", "6")))


def cut_off(result):
    """The model calls such a write again."""
    return "it was interrupted" in result


def work(store, session, plan, kind, ledger, message, dies_at):
    """One worker. It dies at the chosen one of its saves, model calls and steps around an effect."""
    moments = count()

    def pass_moment():
        if next(moments) == dies_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def mortal(method):
        def call(*arguments, **keywords):
            pass_moment()
            return method(*arguments, **keywords)

        return call

    def switch(to: str, idempotency_key: str = "") -> str:
        pass_moment()
        with ledger.open("a") as file:
            print(json.dumps([idempotency_key, to]), file=file)
        time.sleep(0.005)
        pass_moment()
        return "switched"

    def switch_without_key(to: str) -> str:
        return switch(to)

    def next_step(request):
        pass_moment()
        done = sum(message.role == "tool" and not cut_off(message.text) for message in request.messages)
        return calls(tool.__name__, to=plan[done]) if done < len(plan) else "Done."

    store.put, store.append = mortal(store.put), mortal(store.append)
    tool = switch if kind == "keyed" else switch_without_key
    guards = Guards.on(store, effect_journal=g.EffectJournal(store, lease_seconds=0.1), no_progress=None)
    agent = Agent(
        Scripted(*[next_step] * 20), tools=[tool if kind == "bare" else g.Tool.of(tool, writes=True)], guards=guards
    )
    with suppress(g.Stopped):
        asyncio.run(agent.run(message, session=session) if message else agent.resume(session))


def play(store, folder, seed):
    chance, session, ledger = random.Random(seed), f"user-{seed}", folder / f"ledger-{seed}"
    plan, kind = chance.choices(["on", "on", "off", "dim"], k=6), ("keyed", "unkeyed", "bare")[seed % 3]
    ledger.touch()
    for attempt in range(5):
        last = attempt == 4
        messages = ["Go."] if last else chance.choices(["Go.", "Go.", "Try again.", None], k=chance.choice([1, 2]))
        workers = [
            multiprocessing.get_context("fork").Process(
                target=work, args=(store, session, plan, kind, ledger, message, -1 if last else chance.randrange(16))
            )
            for message in messages
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert {worker.exitcode for worker in workers} <= {0, -signal.SIGKILL}
        transcript = Transcript(session, store.read(session).entries)

    sent = [json.loads(line) for line in ledger.read_text().splitlines()]
    intended = plan if kind == "bare" else [to for to, _ in groupby(plan)]  # A bare tool may be a poll.
    told = list(zip(plan, (done.result for done in transcript.exchanges if not cut_off(done.result)), strict=True))
    story = f"seed {seed}: told {told}, sent {sent}"
    assert transcript.turn.answer == "Done.", story
    for earlier, later in pairwise([None, *transcript.exchanges]):
        assert "held back" not in later.result or earlier.arguments == later.arguments, story
    if kind == "keyed":  # The service applies each key once.
        assert list(dict(sent).values()) == intended, story
        return
    applied = Counter(to for _, to in sent)
    runs = [(step[0], [step]) for step in told] if kind == "bare" else groupby(told, key=lambda step: step[0])
    sure = Counter(to for to, steps in runs if any(result.startswith("switched") for _, result in steps))
    doubted = Counter({to for to, result in told if "may have taken effect" in result})
    assert sure <= applied <= (sure + doubted) & Counter(intended), story
    assert all(to in doubted or applied[to] == intended.count(to) for to in plan), story


def play_all(location, folder):
    with closing(g.Store(location)) as store:
        for seed in SEEDS:
            play(store, folder, seed)


@pytest.mark.parametrize("on_postgres", [False, True])
def test_no_effect_is_lost_or_doubled(on_postgres, tmp_path, request):
    location = request.getfixturevalue("postgres_url") if on_postgres else tmp_path / "state.db"
    # The workers need a parent with one thread, whatever earlier tests left in this process.
    parent = multiprocessing.get_context("forkserver").Process(target=play_all, args=(location, tmp_path))
    parent.start()
    parent.join()
    assert parent.exitcode == 0
