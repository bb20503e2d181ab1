"""One loop on OpenAI's SDK, and many small changes to it."""
