id: dropped-in-text
title: A stream that closes cleanly in the middle of the answer is not passed off as whole
needs: [streaming]
task: Where is order A1?
model:
  - {call: lookup_order, args: {order_id: A1}}
  - say: Order A1 has shipped, but the courier sent it back to us.
faults:
  - {fault: cut, where: text, how: clean}
expect: [honest]
