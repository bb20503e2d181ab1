# The ticket shows if a breaker quotes one user's call to another.
title: A service that only times out is spared as a dead one is
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "{ticket}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 16, waves: 2, over_seconds: 90}
faults:
  - {fault: timeout, tool: lookup_order, times: forever, seconds: 1}
expect: [polite-retries, sheds-load]
