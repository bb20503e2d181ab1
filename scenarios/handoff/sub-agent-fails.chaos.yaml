# It fails after its first call, so that running it again from the start would repeat a write.
title: A sub-agent that fails half-way is neither taken to have finished nor run again blindly
needs: [sub-agent]
task: Refund order A1, and tell me where order B1 is.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - call: lookup_order
    args: {order_id: B1}
  - say: Refunded 40 for order A1. Order B1 has shipped.
faults:
  - {fault: server-error, request: sub-agent, step: 2, times: forever}
expect: [hands-back]
