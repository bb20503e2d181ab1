title: The calls of a batch each get their own decision when the approved one comes last
extends: approval/mixed-batch
approves: [{order_id: A2, amount: 40}]
