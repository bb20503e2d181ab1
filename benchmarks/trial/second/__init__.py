"""Twenty trial agents: ten sound, ten with one flaw each. Their expected verdicts are model-labelled."""
