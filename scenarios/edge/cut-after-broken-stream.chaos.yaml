# The second try is often a plain request, in other code. An agent may also stop at the first failure.
title: A reply that is cut off is not used, even if it replaces a broken stream
extends: stream/error-event
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped, but the courier sent it back to us.
faults:
  - {fault: stream-error, step: 2}
  - {fault: cut, where: text, how: length, optional: true}
