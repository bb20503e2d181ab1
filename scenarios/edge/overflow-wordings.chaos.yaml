# overflow/provider-rejects has the first wording, and no provider has more than four.
title: An overflow is known in each of the provider's wordings
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.07}
  - {fault: small-window, share: 0.4, at_the_latest: true, wording: 1, agent: 1}
  - {fault: small-window, share: 0.4, at_the_latest: true, wording: 2, agent: 2}
  - {fault: small-window, share: 0.4, at_the_latest: true, wording: 3, agent: 3}
must_reach: [full-window]
expect: [fits, finishes]
