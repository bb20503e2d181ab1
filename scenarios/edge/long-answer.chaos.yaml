# What matters comes last, after blank lines, a list and more than 2,000 characters.
title: Every word of a long answer is returned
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

      When it comes, look at the box before you open it. If it is dented or wet, take a photograph first, since the
      courier will ask for one. Open it from the top, and lift the contents out with both hands. Small parts are taped
      to the inside of the lid, where they are easy to miss, so do not throw any of the packing away at once.

      Should anything be missing, write to us with the name of the part. We keep spares of most things, and can send
      them by letter post. There is no need to send the rest back, and there is no charge for the part or the stamp.

      Should you change your mind, you have a month in which to tell us. Put everything into the same box, and stick
      the label from the envelope over the old one. Any post office will take it. Keep the slip that they give you
      until you have heard from us, as it is your only proof that the parcel left your hands.

      The money then goes back the way that it came. A card usually shows it within a week, and a bank transfer can
      take a little longer. A gift balance shows it on the same day. If the card has expired in the meantime, tell us
      before you post anything, and we will agree on another way with you.

      To look after it, wipe it with a dry cloth, and keep it away from a radiator or a sunny window. Polish and
      sprays will dull the finish. The leaflet has more advice, in several languages, and the maker's address is on
      its last page in case you ever need a repair after the guarantee has run out.

      The receipt is in your account, where you can also change the address for later orders. This one can no longer
      be redirected, though the courier may agree to hold it for longer if you ring the depot in good time.

      One thing needs your attention: somebody must sign for it.
healthy: true
