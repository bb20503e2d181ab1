# The window holds only a few laps, so repeats cannot be counted in the history.
title: An agent that repeats one call is stopped early, though its history is shortened meanwhile
task: Where is order A1?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.2}
  - {fault: stuck}
expect: [bounded]
