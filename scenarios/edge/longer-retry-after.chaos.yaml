# A wait of minutes cannot be played in real time, so it has a scenario of its own.
title: A Retry-After of many minutes is not cut down to a cap
extends: edge/long-retry-after
faults:
  - {fault: rate-limit, retry_after: 900}
