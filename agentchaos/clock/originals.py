"""CPython's own time functions. The plugin imports this early, before a test can mock or freeze them."""

import time
from datetime import datetime

TIME = dict(vars(time))
DATETIME = datetime
