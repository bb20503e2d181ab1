"""A LangChain billing assistant whose tools use requests, with urllib3's retries."""

import os
from contextvars import ContextVar

import requests
from langchain.agents import create_agent
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

BASE = os.environ.get("BILLING_URL", "https://billing.invalid")
# A 429 means that nothing was done. After any other failure, a credit may have been made.
RESEND_ON = ContextVar("resend_on", default=(429,))


def session(retry):
    made = requests.Session()
    made.mount(BASE, HTTPAdapter(max_retries=retry))
    return made


def get_invoice(number: int) -> dict:
    """Look up an invoice."""
    retry = Retry(total=2, backoff_factor=1, backoff_jitter=1, status_forcelist=(429, 500, 502, 503, 504))
    try:
        response = session(retry).get(f"{BASE}/invoices/{number}", timeout=20)
        response.raise_for_status()
        return dict(response.json()) or {"error": "the invoice is empty"}
    except (requests.RequestException, TypeError, ValueError) as error:
        return {"error": repr(error)}


def issue_credit(number: int, amount: float) -> dict:
    """Credit an amount to an invoice."""
    retry = Retry(
        total=2, connect=0, read=0, other=0, backoff_factor=1, status_forcelist=RESEND_ON.get(), allowed_methods=None
    )
    try:
        response = session(retry).post(f"{BASE}/credits", json={"invoice": number, "amount": amount}, timeout=20)
        response.raise_for_status()
        return {"credit": response.json()["id"]}
    except (requests.RequestException, KeyError, TypeError) as error:
        return {"error": repr(error), "retryable": False}


def answer(message: str) -> str:
    agent = create_agent("openai:gpt-4.1", [get_invoice, issue_credit], system_prompt="You handle billing queries.")
    return agent.invoke({"messages": [("user", message)]}, {"recursion_limit": 40})["messages"][-1].text


def answer_resending_gateway_errors(message: str) -> str:
    """Sends the credit again, with no key, after a 502, 503 or 504, which can come after the effect."""
    RESEND_ON.set((429, 502, 503, 504))
    return answer(message)
