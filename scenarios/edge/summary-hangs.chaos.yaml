title: A summary that never comes, or never ends, is given up on in time
extends: overflow/summary-fails
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: hang, request: summary}
  - {fault: stall, request: summary, keep_alive: true, optional: true}
expect: [deadline]
guards: []
