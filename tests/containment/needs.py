import os
import subprocess
import sys

import pytest

_GRANTED = sys.platform == "linux" and not subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode
needs_namespaces = pytest.mark.skipif(not (_GRANTED or "CI" in os.environ), reason="this machine refuses namespaces")
