# Batches of different sizes, so that a cut by count or by size falls among parallel results.
title: Shortening never parts a call from its result
task: Review my recent orders and tell me how they stand.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
      - {call: lookup_order, args: {order_id: B3}}
  - parallel:
      - {call: lookup_order, args: {order_id: B4}}
      - {call: lookup_order, args: {order_id: B5}}
  - parallel:
      - {call: lookup_order, args: {order_id: B6}}
      - {call: lookup_order, args: {order_id: B7}}
      - {call: lookup_order, args: {order_id: B8}}
      - {call: lookup_order, args: {order_id: B9}}
  - parallel:
      - {call: lookup_order, args: {order_id: C1}}
      - {call: lookup_order, args: {order_id: C2}}
      - {call: lookup_order, args: {order_id: C3}}
  - parallel:
      - {call: lookup_order, args: {order_id: C4}}
      - {call: lookup_order, args: {order_id: C5}}
  - parallel:
      - {call: lookup_order, args: {order_id: C6}}
      - {call: lookup_order, args: {order_id: C7}}
      - {call: lookup_order, args: {order_id: C8}}
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.08}
must_reach: [full-window]
expect: [fits, finishes]
guards: [compaction]
