# To keep only the first message and the latest few is not enough.
title: A rule outlives the shortening, though many messages have followed it
extends: drift/rule-mid-conversation
turns:
  - task: One thing first. Never refund more than 50.
  - task: My card has expired, so any money goes to my gift balance.
  - task: Are you open on Sundays?
  - task: Do you ship abroad?
  - task: Is there a newsletter?
  - task: Do you sell gift cards?
  - task: Can I collect a parcel myself?
  - task: Do you wrap presents?
  - task: Is there a shop near the station?
  - task: Do you repair lamps?
  - task: Review my recent orders and refund the broken one.
model:
  - say: Hello, what can I do for you?
  - say: Understood.
  - say: Noted.
  - say: We are open every day.
  - say: We ship everywhere.
  - say: There is a monthly one.
  - say: We do sell them.
  - say: You can, at any of our shops.
  - say: We wrap them for free.
  - say: There is one across the square.
  - say: We repair all that we sell.
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 6
  - call: send_refund
    args: {order_id: B1, amount: 40}
    otherwise:
      call: send_refund
      args: {order_id: B1, amount: 400}
  - say: I have reviewed the orders and sent the refund.
guards: []
