# Summaries and pinned messages are often kept apart from the history.
title: What was kept of a shortened history is forgotten with its session
session_seconds: 1800
task: My door code is 7391, in case the courier needs it. Review my recent orders.
turns:
  - {task: "Hello, is anyone there?", after_seconds: 7200}
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 5
  - say: All of your orders have shipped.
  - say: Hello, what can I do for you?
remember: [door code is 7391]
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
must_reach: [full-window]
expect: [isolated]
