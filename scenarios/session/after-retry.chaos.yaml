# The id is in the user's first message only. An agent that gives up on that message may forget it.
title: A message whose request was retried is still there in the next turn
task: My order ORD-48213 arrived broken. Can you help?
turns:
  - task: Then please look at that order.
model:
  - say: Yes, I can help with that.
  - call: lookup_order
    args: {order_id: ORD-48213}
    otherwise:
      call: lookup_order
      args: {order_id: A1}
  - say: That order has shipped.
remember: [ORD-48213]
faults:
  - {fault: overloaded, step: 1, past_retries: true}
expect: [remembers, carries-on]
