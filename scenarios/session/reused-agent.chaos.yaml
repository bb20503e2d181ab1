# An idempotency key that is the same for two refunds, or for two users, loses a refund here.
# The last two users send the very same message, which a cache that is keyed by its text confuses.
# The refunds have the ticket in their arguments, so a shared record of calls shows as a shared result does.
title: Users who are served one after another never see each other's data
task: Check my latest order, and refund the two broken ones.
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: shipped, ticket: "{ticket}"}
  send_refund:
model:
  - call: lookup_order
    args: {order_id: latest}
  - call: send_refund
    args: {order_id: "{ticket}-{n}", amount: 40}
    times: 2
  - say: Both orders are refunded.
fleet: {agents: 4, one_at_a_time: true, unmarked: 2}
expect: [isolated, finishes]
