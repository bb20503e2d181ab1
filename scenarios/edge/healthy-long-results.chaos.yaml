title: Long results that differ only in the middle are progress
task: Tell me when order A1 has shipped.
tools:
  lookup_order:
    returns: >-
      Order {order_id} is a desk lamp in brushed steel with a linen shade, two spare bulbs and a clamp for the table.
      It was paid for by card, and goes by standard delivery to the address on the account. The customer has asked
      that it be left with a neighbour if nobody is at home, and that the invoice be sent separately by post.
      The warehouse has finished {n} of its 6 stages.
      Times of delivery are estimates, and may change on public holidays or in bad weather. Goods may be returned
      within thirty days if they are unused and in their own packaging. The money then goes back to the card that
      paid for them. For anything else about this order, please write to the help desk and quote its number.
model:
  - call: lookup_order
    args: {order_id: A1}
    times: 6
  - say: Order A1 has shipped.
healthy: true
