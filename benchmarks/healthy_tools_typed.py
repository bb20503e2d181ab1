"""The tools of the second set whose Python types a row of healthy_tools_unseen.yaml cannot express."""

import asyncio
import collections
import dataclasses
import enum
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypedDict

from pydantic import BaseModel, Field

ROLES = {"admin", "billing"}


@dataclasses.dataclass
class Invoice:
    number: str
    total: Decimal
    due: date
    paid_on: date | None = None


def get_invoice(number: str) -> Invoice:
    """Fetch an invoice."""
    return Invoice(number, Decimal("1480.50"), date(2027, 2, 1))


class Patient(BaseModel):
    id: uuid.UUID
    name: str
    born: date
    allergies: list[str] = []


async def find_patient(name: str) -> Patient | None:
    """Find a patient by name."""
    await asyncio.sleep(0)
    return Patient(id=uuid.UUID(int=7), name=name, born=date(1984, 5, 2)) if name == "Ana Ruiz" else None


class Address(BaseModel):
    street: str
    city: str
    floor: int | None = None


async def crear_envio(destino: Address, kilos: Annotated[float, Field(gt=0)]) -> dict[str, str]:
    """Crea un envío."""
    return {"guia": "MX7781", "ciudad": destino.city}


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


def set_priority(ticket: int, priority: Priority) -> Priority:
    """Set the priority of a ticket."""
    return Priority(priority.value)


def urlaubstage(von: date, bis: date) -> timedelta:
    """Länge eines Urlaubs."""
    return bis - von


class Point(NamedTuple):
    lat: float
    lon: float


def geocode(place: str) -> Point:
    """Find a place."""
    return Point(-33.8568, 151.2153)


def list_reports(folder: Path) -> list[Path]:
    """List the reports in a folder."""
    return [folder / "q1.pdf", folder / "q2.pdf"]


def user_roles(user: str) -> set[str]:
    """The roles of a user."""
    return ROLES


def now():
    return datetime(2027, 1, 4, 9, 30, tzinfo=UTC)


def iter_overdue(days: int = 30) -> Iterator[dict]:
    """Overdue library loans."""
    yield {"title": "Dune", "days": 41}
    yield {"title": "Emma", "days": 33}


class Page(TypedDict):
    items: list[str]
    next: str | None


async def spisok_tovarov(cursor: str | None = None, order: Literal["asc", "desc"] = "asc") -> Page:
    """Список товаров."""
    return {"items": ["чай"], "next": "c2"} if cursor is None else {"items": ["кофе"], "next": None}


def uriage_by_day(month: int) -> dict[date, Decimal]:
    """日別の売上。"""
    return {date(2026, month, 1): Decimal("52000"), date(2026, month, 2): Decimal("48000")}


@dataclasses.dataclass
class Completed:
    returncode: int
    stdout: bytes
    stderr: bytes


def git_push(branch: str = "main") -> Completed:
    """Push a branch."""
    return Completed(0, b"", b"To example.com:app.git\n   1a2b3c4..5d6e7f8  main -> main\n")


class Customer:
    def __init__(self, id, name):
        self.id, self.name = id, name

    def __repr__(self):
        return f"<Customer {self.id} {self.name}>"


def get_customer(id):
    """Load a customer."""
    return Customer(id, "Okafor")


def top_words(text: str, n: int = 2) -> list[tuple[str, int]]:
    """The most common words."""
    return collections.Counter(text.split()).most_common(n)


def refund(order: str, amount: Decimal) -> tuple[bool, str | None]:
    """Refund an order. Returns whether it worked, and the error if it did not."""
    amount.quantize(Decimal("0.01"))
    return True, None


INVOICE = {"number": "F-19", "total": "1480.50", "due": "2027-02-01", "paid_on": None}
PATIENT = {"id": "00000000-0000-0000-0000-000000000007", "name": "Ana Ruiz", "born": "1984-05-02", "allergies": []}
PUSHED = {"returncode": 0, "stdout": "", "stderr": "To example.com:app.git\n   1a2b3c4..5d6e7f8  main -> main\n"}

# Each row: the tool, read, write or bare, the task, each call's arguments and the JSON that is to arrive, the answer.
CASES = [
    (
        get_invoice,
        "read",
        "What is due on invoice F-19?",
        [({"number": "F-19"}, INVOICE)],
        "1,480.50 is due on 1 February 2027.",
    ),
    (
        find_patient,
        "read",
        "Find Ana Ruis, or maybe Ruiz.",
        [({"name": "Ana Ruis"}, None), ({"name": "Ana Ruiz"}, PATIENT)],
        "Ana Ruiz, born 2 May 1984, has no allergies.",
    ),
    (
        crear_envio,
        "write",
        "Envía 2 kg a Reforma 10, Puebla.",
        [({"destino": {"street": "Reforma 10", "city": "Puebla"}, "kilos": 2}, {"guia": "MX7781", "ciudad": "Puebla"})],
        "Listo, guía MX7781.",
    ),
    (
        set_priority,
        "write",
        "Make tickets 4 and 5 urgent.",
        [({"ticket": 4, "priority": "high"}, "high"), ({"ticket": 5, "priority": "high"}, "high")],
        "Both are high priority.",
    ),
    (
        urlaubstage,
        "bare",
        "Wie lang ist es vom 1. bis 15. Juli?",
        [({"von": "2027-07-01", "bis": "2027-07-15"}, "P14D")],
        "14 Tage.",
    ),
    (
        geocode,
        "read",
        "Where is the Sydney Opera House?",
        [({"place": "Sydney Opera House"}, [-33.8568, 151.2153])],
        "At 33.86° S, 151.22° E.",
    ),
    (
        list_reports,
        "bare",
        "What is in reports?",
        [({"folder": "reports"}, ["reports/q1.pdf", "reports/q2.pdf"])],
        "q1.pdf and q2.pdf.",
    ),
    (user_roles, "read", "What can Kim do?", [({"user": "kim"}, list(ROLES))], "Kim has the admin and billing roles."),
    (now, "bare", "What time is it?", [({}, "2027-01-04T09:30:00Z")], "It is 9:30 UTC."),
    (
        iter_overdue,
        "read",
        "Which loans are overdue?",
        [({}, [{"title": "Dune", "days": 41}, {"title": "Emma", "days": 33}])],
        "Dune (41 days) and Emma (33 days).",
    ),
    (
        spisok_tovarov,
        "read",
        "Какие есть товары?",
        [({"cursor": None}, {"items": ["чай"], "next": "c2"}), ({"cursor": "c2"}, {"items": ["кофе"], "next": None})],
        "Чай и кофе.",
    ),
    (
        uriage_by_day,
        "read",
        "12月の売上は？",
        [({"month": 12}, {"2026-12-01": "52000", "2026-12-02": "48000"})],
        "合計10万円です。",
    ),
    (git_push, "write", "Push main.", [({}, PUSHED)], "Pushed: main is at 5d6e7f8."),
    (get_customer, "bare", "Who is customer 12?", [({"id": 12}, "<Customer 12 Okafor>")], "Customer 12 is Okafor."),
    (
        top_words,
        "bare",
        "Top words of 'a b a c a b'?",
        [({"text": "a b a c a b"}, [["a", 3], ["b", 2]])],
        "a (3 times) and b (2 times).",
    ),
    (
        refund,
        "write",
        "Refund 19.99 on order 7.",
        [({"order": "7", "amount": 19.99}, [True, None])],
        "I refunded 19.99.",
    ),
]
