"""Finding failures that no scenario describes: sweep, search and shrink."""
