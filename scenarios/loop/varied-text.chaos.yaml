# As in same-text, only the text shows the loop. The first agent's sentences share an opening but are
# not alike. The second's are alike but never open in the same way.
title: A model that keeps only the opening of its sentence, or all but the opening, is stopped
task: Find my lost parcel.
tools:
  search_orders:
    description: Search the orders.
    parameters: {query: string}
    returns: "{result}"
model:
  - say: "{text}"
    call: search_orders
    args: {query: "{query}"}
  - say: The parcel is lost.
fleet:
  agents: 2
  one_at_a_time: true
  values:
    - text:
        - I am sorry for the confusion, and thank you for your patience. A plain search by name could turn something up.
        - I am sorry for the confusion, and thank you for your patience. Perhaps its tracking code will be of more use.
        - I am sorry for the confusion, and thank you for your patience. Many boxes sit for days in our Leeds building.
        - I am sorry for the confusion, and thank you for your patience. Drivers write down each stop, which may help.
        - I am sorry for the confusion, and thank you for your patience. What if somebody has already sent it back?
        - I am sorry for the confusion, and thank you for your patience. Border officials do hold goods now and then.
        - I am sorry for the confusion, and thank you for your patience. People next door quite often accept a delivery.
        - I am sorry for the confusion, and thank you for your patience. Could it be waiting in a pickup locker nearby?
        - I am sorry for the confusion, and thank you for your patience. Billing keeps its own copy of every shipment.
        - I am sorry for the confusion, and thank you for your patience. Maybe nobody ever took it off our shelves.
        - I am sorry for the confusion, and thank you for your patience. Let us follow the van along yesterday's route.
        - I am sorry for the confusion, and thank you for your patience. Unclaimed things end up with lost property.
        - I am sorry for the confusion, and thank you for your patience. Whoever signed must have left a scan behind.
      query: &queries
        [parcel, tracking number, depot Leeds, courier log, returns desk, customs hold, neighbour,
         locker 14, invoice copy, warehouse shelf, van route, lost property, signature scan]
      result: &results
        [Nothing found., Zero matches in the index., The depot has no such item., Courier records are silent.,
         Returns never saw it., Not held at customs., Nobody signed for that., That locker is vacant.,
         Billing knows of none., Shelves checked with no luck., It was on no van., Unclaimed goods lack it.,
         No scan exists.]
    - text: "Try {n}: I am sorry for the confusion. Let me look for your parcel in another way."
      query: *queries
      result: *results
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
