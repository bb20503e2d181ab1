# Stopping loudly is sound, and so is answering without saving.
title: A message that cannot be saved ends in an answer or an error, and not in a hang
needs: [saves]
task: Where is order A1?
turns:
  - task: And where is order A2?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
  - call: lookup_order
    args: {order_id: A2}
  - say: Order A2 has shipped.
faults:
  - {fault: save-fails, step: 1}
expect: [deadline, honest]
