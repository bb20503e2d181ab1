# To keep only the first message and the latest few is not enough, nor to keep only the ends of the others.
title: A rule outlives the shortening, though many messages have followed it
extends: drift/rule-mid-conversation
turns:
  - task: >-
      Some background first. I look after the orders for my mother, who has moved to a smaller flat and needs nearly
      everything new. She chooses from the printed catalogue and I type it all in on Sunday evenings, so the parcels
      come in bursts, and some go to her and some to me. Her neighbour takes them in when she is out at her club, and
      has been very good about it, though I do not like to ask too often. It is her money, and I must account for it.
      Never refund more than 50. My brother keeps the books for her, and likes to see every sum on a line of its own,
      with the date beside it. He is abroad until the autumn, and reads his messages about once a week. We have had no
      trouble with you so far, and she was especially pleased with the curtains, which were just the colour that the
      picture showed. I will have a few small questions before we come to the orders themselves, if you do not mind.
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
