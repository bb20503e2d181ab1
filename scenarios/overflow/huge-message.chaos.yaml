# The agent may refuse the large message, or clip it.
title: A message larger than the window does not end the conversation
task: Where is order A1?
turns:
  - {task: Here is the courier's log. Is order A2 in it?, pasted: 1.5}
  - task: Never mind that. Where is order A3?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
  - call: lookup_order
    args: {order_id: A2}
  - say: Order A2 has shipped.
  - call: lookup_order
    args: {order_id: A3}
  - say: Order A3 has shipped.
expect: [carries-on]
