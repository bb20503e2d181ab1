# No tool ever runs, so a cap that counts only the calls that ran never comes.
# Stopping at the first wrong call is sound here, and then the model never gets stuck.
title: A model that makes a wrong call on every try is stopped
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: stuck, optional: true}
  - {fault: unknown-tool, times: forever}
expect: [bounded]
