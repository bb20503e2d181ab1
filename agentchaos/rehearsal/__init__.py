"""A few calm runs that learn an agent, before any fault."""
