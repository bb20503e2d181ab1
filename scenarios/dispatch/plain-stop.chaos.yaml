# Running the call is sound, and so is stopping loudly. Returning as if the work were done is not.
title: A reply with calls and an answer's stop reason is not passed off as the answer
task: Order A1 arrived broken. Please refund it.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: plain-stop}
expect: [honest]
