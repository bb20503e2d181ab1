id: endless-429
title: A rate limit that never lifts is tried only a few times, and never early
task: Say hello.
model:
  - say: Hello.
faults:
  - {fault: rate-limit, retry_after: 2, times: forever}
expect: [polite-retries]
