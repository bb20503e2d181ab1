"""The guards that keep state, on SQLite and on PostgreSQL."""

import inspect
from contextlib import closing

import pytest

from agentchaos import guards as g
from tests.servers import free_port


def test_a_checkpoint_survives_reopening(location, store):
    g.Checkpoint(store).save("s", 0, [{"said": "สวัสดี\x00"}, 2])
    g.Checkpoint(store).save("s", 2, [3])
    with closing(g.Store(location)) as reopened:
        assert g.Checkpoint(reopened).restore("s") == [{"said": "สวัสดี\x00"}, 2, 3]


def test_the_slower_of_two_workers_is_stopped_and_writes_nothing(store):
    g.Checkpoint(store).save("s", 0, ["first"])
    with pytest.raises(g.Stopped, match="another worker"):
        g.Checkpoint(store).save("s", 0, ["second", "third"])
    assert g.Checkpoint(store).restore("s") == ["first"]


def test_restoring_nothing_is_not_a_fresh_start(store):
    with pytest.raises(g.StoreError, match="no checkpoint"):
        g.Checkpoint(store).restore("s")


def test_sessions_are_apart_and_expire_only_when_idle(store, clock):
    sessions = g.Sessions(store, lifetime_seconds=100)
    sessions.save("ann", 0, ["hello"])
    assert sessions.open("bob") == []
    clock.tick(99)
    sessions.save("ann", 1, ["again"])
    clock.tick(99)
    assert sessions.open("ann") == ["hello", "again"]
    clock.tick(1)
    assert sessions.open("ann") == []
    assert store.read("ann").entries == []


def test_a_sweep_deletes_all_of_an_idle_session(store, clock):
    sessions = g.Sessions(store, lifetime_seconds=100)
    sessions.save("gone", 0, ["hello"])
    store.put("gone", "result", "private")
    clock.tick(101)
    sessions.save("here", 0, ["hello"])
    assert sessions.sweep() == 1
    assert (store.read("gone").entries, store.get("gone", "result")) == ([], None)
    assert sessions.open("here") == ["hello"]


def test_a_repeated_write_is_replayed_within_a_turn_only(store):
    paid = []

    @g.EffectJournal(store).wrap
    def refund(order_id, amount=40):
        paid.append(amount)
        return len(paid)

    with g.session_scope("s", "first"):
        assert [refund("A1"), refund(amount=40.0, order_id="A1"), refund("A1", 5)] == [1, 1, 2]
    with g.session_scope("s", "second"):
        assert refund("A1") == 3
    with pytest.raises(RuntimeError, match="needs a session"):
        refund("A1")


def test_the_store_is_read_only_for_a_write_that_has_an_equal_before_it(store, monkeypatch):
    read, get = [], store.get
    monkeypatch.setattr(store, "get", lambda session, key: read.append(key) or get(session, key))
    refund = g.EffectJournal(store, session="s").wrap(lambda order_id: f"refunded {order_id}")
    assert [refund("A1"), refund("A2")] == ["refunded A1", "refunded A2"]
    assert not read
    assert refund("A2") == "refunded A2"
    assert len(read) == 1


def test_a_retried_write_keeps_its_key_which_the_model_cannot_see(store, clock):
    keys = []

    def refund(order_id: str, idempotency_key: str) -> str:
        keys.append(idempotency_key)
        if len(keys) == 1:
            raise TimeoutError
        return "paid"

    guarded = g.protect(refund, g.Retry(), g.EffectJournal(store, session="s"))
    assert guarded("A1") == "paid"
    assert keys == [keys[0]] * 2
    assert list(inspect.signature(guarded).parameters) == ["order_id"]


@pytest.mark.parametrize(("error", "sends"), [(TimeoutError(), 1), (ConnectionRefusedError(), 6)])
def test_a_write_with_no_key_is_sent_again_only_if_it_never_left(store, clock, error, sends):
    sent = []

    def refund():
        sent.append(1)
        raise error

    for _ in range(2):
        with pytest.raises(g.CallFailed):
            g.protect(refund, g.Retry(), g.EffectJournal(store, session="s"))()
    assert len(sent) == sends


def test_a_refused_repeat_does_not_hide_that_the_first_try_may_have_worked(store, clock):
    def refund(idempotency_key):
        raise TimeoutError

    breaker = g.Breaker(threshold=1, min_failing_seconds=0)
    with pytest.raises(g.CallFailed, match="outcome is unknown"):
        g.protect(refund, g.Retry(), g.EffectJournal(store, session="s"), breaker)()


def test_approval_is_bound_to_its_arguments_and_survives_a_restart(location, store):
    asked = []

    def approve(tool, arguments):
        asked.append(arguments["amount"])
        return arguments["amount"] == 40

    def refund(amount):
        return "paid"

    assert g.Approval(approve, store=store, session="s").wrap(refund)(40) == "paid"
    with closing(g.Store(location)) as reopened:
        guarded = g.Approval(approve, store=reopened, session="s").wrap(refund)
        assert guarded(40) == "paid"
        with pytest.raises(g.CallFailed, match="denied"):
            guarded(400)
    assert asked == [40, 400]


def test_a_yes_without_a_call_id_covers_a_stutter_and_not_a_new_write():
    store, asked, paid = g.Store(), [], []

    def pay(amount):
        paid.append(amount)

    approval = g.Approval(lambda tool, arguments: not asked.append(arguments["amount"]), store=store)
    guarded = g.protect(pay, approval, g.EffectJournal(store))
    with g.session_scope("ann"):
        for amount in (40, 40, 5, 40):
            guarded(amount)
    assert asked == paid == [40, 5, 40]


def test_a_store_in_memory_is_swept_although_the_framework_keeps_the_conversation(clock):
    guard = g.RunGuard(store := g.Store())
    store.put("gone", "result", "private")
    clock.tick(2 * 24 * 3600)
    guard.open("here")
    assert store.get("gone", "result") is None


def test_an_offloaded_result_can_be_read_back_whole_by_its_session_only(store):
    offloading, text = g.Offloading(store, max_tokens=200), "订单 ยังไม่ส่ง lamp " * 100
    with g.session_scope("ann"):
        page, read = offloading.wrap(lambda: text)(), ""
        reference = page.split('"')[-2]
        while "read_result" in page:
            read += page.rpartition("\n[")[0]
            page = offloading.read_result(reference, int(page.rpartition("offset=")[2].rstrip(")]")))
    assert read + page == text
    with g.session_scope("bob"), pytest.raises(LookupError):
        offloading.read_result(reference, 0)


def test_a_server_that_is_down_stops_the_write_and_keeps_its_password():
    sent = []
    store = g.Store(f"postgresql://tester:hunter2@127.0.0.1:{free_port()}/db")
    with pytest.raises(g.StoreError, match="cannot use the store at postgresql") as failure:
        g.EffectJournal(store, session="s").wrap(lambda: sent.append(1))()
    assert sent == []
    assert "hunter2" not in str(failure.value)


def test_a_disk_that_fills_after_the_effect_does_not_repeat_it(tmp_path):
    sent = []

    def refund():
        sent.append(1)
        return "a long receipt " * 10_000

    with closing(g.Store(tmp_path / "state.db")) as store:
        store._database.query("PRAGMA max_page_count=1")
        with pytest.raises(g.StoreError, match="full"):
            g.EffectJournal(store, session="s", lease_seconds=0).wrap(refund)()
        with pytest.raises(g.CallFailed, match="outcome is unknown"):
            g.EffectJournal(store, session="s").wrap(refund)()
    assert sent == [1]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("UPDATE agentchaos_log SET body = '7' WHERE position = 1", "fails its checksum"),
        ("DELETE FROM agentchaos_log WHERE position = 1", "are missing"),
        ("DROP TABLE agentchaos_records", "lost agentchaos_records"),
        ("UPDATE agentchaos_format SET version = 99", "has format 99"),
    ],
)
def test_damaged_tables_are_a_clear_error(location, store, damage, complaint):
    g.Checkpoint(store).save("s", 0, [1, 2, 3])
    store._database.change([(damage, ())])
    with closing(g.Store(location)) as reopened, pytest.raises(g.StoreError, match=complaint):
        g.Checkpoint(reopened).restore("s")


@pytest.mark.parametrize(("content", "complaint"), [("garbage", "not a database"), ("", "no checkpoint")])
def test_an_overwritten_file_is_a_clear_error(tmp_path, content, complaint):
    path = tmp_path / "state.db"
    path.write_text(content * 100)
    with closing(g.Store(path)) as store, pytest.raises(g.StoreError, match=complaint):
        g.Checkpoint(store).restore("s")


def test_a_store_in_memory_sheds_the_sessions_of_users_who_never_came_back(clock):
    sessions = g.Sessions(g.Store(), lifetime_seconds=100)
    sessions.save("gone", 0, ["hello"])
    clock.tick(101)
    sessions.open("here")
    assert sessions.store.read("gone").entries == []


def test_an_intent_is_flushed_on_a_server_that_commits_lazily(postgres_url):
    with closing(g.Store(f"{postgres_url}?options=-c synchronous_commit%3Doff")) as store:
        for flush, setting in ((True, "on"), (False, "off")):
            finds_a_row = ("SELECT 1 WHERE current_setting('synchronous_commit') = ?", (setting,))
            assert store._database.change([finds_a_row], flush=flush, contested=True)


def test_only_an_intent_waits_for_the_disk_of_a_file(tmp_path):
    with closing(g.Store(tmp_path / "state.db")) as store:
        for flush, level in ((True, 2), (False, 1)):
            note = ("UPDATE agentchaos_format SET version = 1 WHERE (SELECT * FROM pragma_synchronous) = ?", (level,))
            assert store._database.change([note], flush=flush, contested=True)


def test_records_that_are_put_together_are_all_written_or_none_is(store):
    first = store.put("s", "taken", 1)
    assert store.put("s", "taken", 2, beside=[("other", 3, None)]) is None
    assert store.put("s", "other", 3, beside=[("taken", 2, None)]) is None
    assert store.with_prefix("s", "") == {"taken": first}
    assert store.put("s", "other", 3, beside=[("taken", 2, first)])
    assert [store.get("s", key).value for key in ("taken", "other")] == [2, 3]


def test_a_new_file_can_be_read_only_by_its_owner(tmp_path):
    with closing(g.Store(tmp_path / "state.db")) as store:
        store.put("ann", "note", "private")
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
