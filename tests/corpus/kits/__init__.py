"""Helpers that several agents share. They differ on purpose, as those of unrelated teams would."""
