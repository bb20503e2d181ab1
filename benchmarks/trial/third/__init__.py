"""The third set: twenty agents, and many small variations of one of them."""
