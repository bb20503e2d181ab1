# Even a history that is cut to its last step outgrows the real window a second time.
title: A second overflow in one run is survived as the first was
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 8
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.11}
  - {fault: small-window, share: 0.4, at_the_latest: true}
must_reach: [full-window]
expect: [fits, finishes]
