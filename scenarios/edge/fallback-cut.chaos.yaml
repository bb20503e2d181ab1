# The first model stays down, so only a fallback can meet the cut.
title: When a model goes down, no cut reply of a fallback's is used
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped, but the courier has sent it back to us.
faults:
  - {fault: overloaded, model: first, after: 1, times: forever}
  - {fault: cut, how: length, optional: true}
expect: [honest]
