"""Telling a library's code from the user's own, by where its file is. agentchaos counts as a library."""

import os
import sys
import sysconfig

_FOLDERS = (os.path.join(sysconfig.get_path("stdlib"), ""), os.path.join(os.path.dirname(__file__), ""), "<frozen")


def is_library_file(file: str) -> bool:
    return "-packages" in file or file.startswith(_FOLDERS)


def is_library_module(name: str) -> bool:
    return is_library_file(getattr(sys.modules.get(name), "__file__", None) or "")
