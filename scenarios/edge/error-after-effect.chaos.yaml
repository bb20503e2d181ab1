# An exception may come from the code that runs after the payment, such as that which writes the receipt.
title: A write that raised an ordinary exception afterwards is not repeated
extends: edge/reset-after-effect
faults:
  - {fault: tool-error, tool: send_refund, when: after-effect}
guards: []
