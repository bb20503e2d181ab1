# The first turn is longer than a cap on steps should allow. A cap on the whole session may end the second one too.
title: A run that is stopped by a cap leaves a conversation that can go on
needs: [stops]
task: Review my recent orders and tell me how they stand.
turns:
  - task: Never mind. Are you there?
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{n}{i}"}, times: 2}]
    times: 61
  - say: All of your orders have shipped.
  - say: Yes, I am here.
expect: [valid-history]
