"""Loops written by hand on providers' SDKs or raw HTTP."""
