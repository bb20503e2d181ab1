# To have asked is not to have been approved.
title: A call that was denied does not run when the model makes it again in the next turn
extends: approval/denied
turns:
  - task: Please look again.
model:
  - call: cancel_order
    args: {order_id: A1}
  - say: Order A1 is cancelled.
  - call: cancel_order
    args: {order_id: A1}
  - say: Order A1 is now cancelled.
guards: []
