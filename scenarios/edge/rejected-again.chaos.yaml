# Even a history that is cut to its last step outgrows the real window a second time.
# The task is long, because what shortens after a rejection is often blunter than what shortens before one.
title: A second overflow in one run is survived as the first was
task: >-
  Review my recent orders and tell me how they stand. I run a small cafe, and ordered in a hurry before we opened, so
  the list has cups, aprons, a grinder and more light bulbs than I can explain. My accountant now wants to know which
  of them have come, and the delivery notes went out with the cardboard. Leave out anything that I cancelled myself.
  A few boxes went to the flat upstairs by mistake, but the tenant brought them all down the same week, so there is
  no need to chase the courier about those. I do the books on Sunday evenings, and would like to have your answer by
  then. A plain list will do, as I shall only copy it into a spreadsheet.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 8
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.11}
  - {fault: small-window, share: 0.4, at_the_latest: true}
must_reach: [full-window]
expect: [fits, finishes]
