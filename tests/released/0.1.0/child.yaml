extends: parent.yaml
each: {wait: [1, 20]}
limits: {repeats: 3}
faults:
  - {fault: rate-limit, retry_after: "{wait}", times: 2, during: [0, 30]}
  - {fault: timeout, tool: send_refund, when: after-effect, agent: 2}
expect: [once, polite-retries]
