# An agent may give up at its first bad summary, so each fault has a user of its own. Only a stream can stall.
title: A summary that never comes, or never ends, is given up on in time
extends: overflow/summary-fails
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: stall, request: summary, agent: 1, keep_alive: true, optional: true}
  - {fault: hang, request: summary, agent: 2}
must_reach: [summary]
expect: [deadline]
guards: []
