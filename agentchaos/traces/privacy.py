"""Dropping credentials, and giving each personal value one stand-in everywhere."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from unicodedata import normalize

from faker import Faker

from agentchaos.redaction import REDACTED, names_a_secret, redact
from agentchaos.traces.files import parsed, valid_text

_PERSONAL_KEYS = {
    "email": r"email",
    "digits": r"phone|mobile|^tel$|ssn$|socialsecurity|passport|iban|(card|account|licen[cs]e)(number|no)$|taxid"
    r"|nationalid|^(zip|zipcode|postcode|postalcode|ip|ipaddress|card|lat|lon|lng|latitude|longitude)$",
    "date": r"birth|^dob$",
    "address": r"address|street|^line[12]$",
    "city": r"^city$",
    "name": r"^(first|last|middle|full|given|family|sur|nick|display|user|customer|patient|client|contact|recipient"
    r"|sender|holder|employee|guest|passenger|owner|author|person)?names?$"
    r"|^(customer|patient|recipient|cardholder|employee|guest|passenger|author)s?$",
}
# Sorts that are known by their look, wherever they stand.
_PERSONAL = re.compile(
    r"(?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5})"
    r"|(?<![\w.+-])(?P<digits>\+\d[\d ().-]{6,16}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|\d{3}-\d\d-\d{4}"
    r"|0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4}|(?:\d{1,3}\.){3}\d{1,3}|[3-6](?:[ -]?\d){14,15}"
    r"|[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?)(?![\w-])"
    r"|(?P<address>\b\d{1,5} (?:[A-Z][a-z]+ ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd|Way)\b)"
    r"|(?:\b(?i:my name is|i am|i'm|this is|dear|hi|hello)|\bM(?:r|rs|s)\.?|\bDr\.?) "
    r"(?P<name>[A-ZÀ-Þ][a-zß-ÿ]{2,20}(?:[ -][A-ZÀ-Þ][a-zß-ÿ]{1,20}){0,2})"
)
_LABELLED = re.compile(
    r"""(?<![\w-])(?P<key>[A-Za-z][\w-]{0,40})\\?["']?(?: ?[:=] ?| is )"""
    r"""(?=\\?["'](?P<quoted>[^"'\\\n]{1,200})|(?:Bearer |Basic )?(?P<bare>[^\s"'\\,;&}\]{\[]{1,200}))"""
)
_WORD_START = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\n)).", re.DOTALL)
_IN_A_WORD = re.compile(r"[A-Za-z0-9]")
_SHORTEST = 3


class Scrubber:
    """Stand-ins follow from the order in which values appear, so they say nothing of the values."""

    def __init__(self, texts: Iterable[str], *, keep_personal: bool) -> None:
        self._keep_personal = keep_personal
        self._faker = Faker("en_US", use_weighting=False)
        self._faker.seed_instance(0)
        self._stand_ins: dict[str, str] = {}
        self._invented: set[str] = set()
        for text in texts:
            self._learn(parsed(text), None)
        # One pattern of every value would be tried whole at each word, so they are looked up by length.
        self._lengths: dict[str, list[int]] = {}
        for initial, length in sorted({(value[0], len(value)) for value in self._stand_ins}, reverse=True):
            self._lengths.setdefault(initial, []).append(length)

    @property
    def replaced(self) -> int:
        return sum(stand_in != REDACTED for stand_in in self._stand_ins.values())

    def clean(self, text: str) -> str:
        value = parsed(text)
        return valid_text(self._clean(value, None))

    def _clean(self, value: Any, sort: str | None) -> Any:
        if isinstance(value, dict):
            return {self._clean(key, None): self._clean(item, self._sort_of(key, sort)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item, sort) for item in value]
        if value is None or value == "" or isinstance(value, bool):
            return value
        if sort == "secret":
            return REDACTED
        if isinstance(value, str):
            value = normalize("NFC", value)
            text = redact(value, ())
            return (sort and self._stand_ins.get(value)) or self._with_stand_ins(text)
        stand_in = self._stand_ins.get(str(value), "")
        return type(value)(stand_in) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", stand_in) else value

    def _with_stand_ins(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for found in _WORD_START.finditer(text):
            start = found.start()
            for length in self._lengths.get(found[0], ()) if start >= done else ():
                value = text[start : start + length]
                if value in self._stand_ins and not _IN_A_WORD.match(text, start + length):
                    pieces += (text[done:start], self._stand_ins[value])
                    done = start + len(value)
                    break
        return "".join((*pieces, text[done:]))

    def _sort_of(self, key: str, around: str | None) -> str | None:
        plain = re.sub(r"[\W_]", "", key.lower())
        if around == "secret" or names_a_secret(key):
            return "secret"
        return next((sort for sort, pattern in _PERSONAL_KEYS.items() if re.search(pattern, plain)), None)

    def _learn(self, value: Any, sort: str | None) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                self._learn(key, None)
                self._learn(item, self._sort_of(key, sort))
        elif isinstance(value, list):
            for item in value:
                self._learn(item, sort)
        elif value is not None and not isinstance(value, bool):
            text = normalize("NFC", str(value))  # An accent can be typed in two ways.
            self._learn_from_prose(text)
            if sort:
                self._add(text, sort)

    def _learn_from_prose(self, text: str) -> None:
        for found in _PERSONAL.finditer(text):
            self._add(found[str(found.lastgroup)], str(found.lastgroup))
        for found in _LABELLED.finditer(text):
            sort, bare = self._sort_of(found["key"], None), (found["bare"] or "").rstrip(".!?)")
            # In "the password is wrong", a plain word is not the value.
            if sort and (found["quoted"] or not (bare.isalpha() and bare.islower() and " is " in found[0])):
                name = (
                    re.match(r"(?:[A-ZÀ-Þ]\w+ ?){1,3}", text[found.end() : found.end() + 80])
                    if sort == "name"
                    else None
                )
                self._add(found["quoted"] or (name[0].strip() if name else bare), sort)

    def _add(self, value: str, sort: str) -> None:
        too_short = len(value.strip()) < _SHORTEST and value.isascii()
        if sort == "secret" and not too_short:
            self._stand_ins[value] = REDACTED
        if too_short or value in self._stand_ins or self._keep_personal:
            return
        words = value.split()
        if sort == "name" and 1 < len(words) <= 4 and value.istitle():
            # "Maria" alone must become the same person as "Maria Santos".
            for word in words:
                self._add(word, sort)
            self._stand_ins[value] = " ".join(self._stand_ins.get(word, word) for word in words)
        else:
            self._stand_ins[value] = self._invent(value, sort)

    def _invent(self, value: str, sort: str) -> str:
        faker = self._faker
        makers: dict[str, Callable[[], str]] = {
            "email": faker.safe_email,
            "digits": lambda: re.sub(r"\d", lambda digit: str(faker.random_int(1, 9)), value),
            "date": lambda: f"19{faker.random_int(50, 99)}-0{faker.random_int(1, 9)}-{faker.random_int(10, 28)}",
            "address": faker.street_address,
            "city": faker.city,
            "name": faker.first_name,
        }
        tries = (makers[sort]() for _ in range(20))
        fresh = (made for made in tries if made != value and made not in self._invented)
        self._invented.add(stand_in := next(fresh, f"{sort}-{len(self._invented) + 1}"))
        return stand_in
