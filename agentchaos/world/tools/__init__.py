"""Tool doubles, and what happens when one runs."""
