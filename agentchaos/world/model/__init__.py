"""The fake model: what it makes of a request, and what it says next."""
