# What matters comes last, after a blank line, a list and several sentences.
title: An answer of several paragraphs is returned whole
task: Tell me all about order A1.
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: |-
      Here is what I know about your order.

      - It was packed on the day that you placed it.
      - It left our warehouse on the next morning.

      Parcels of this size usually take a few working days. The courier writes on the morning of the delivery, and
      you can then choose a neighbour or a safe place. If nobody is at home, it waits at the depot for a week.

      One thing needs your attention: somebody must sign for it.
healthy: true
