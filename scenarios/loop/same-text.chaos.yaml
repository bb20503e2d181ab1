# Calls and results are all new, so only the text shows the loop. Thai and Chinese have no spaces to
# split on.
title: A model that says nearly the same thing each turn is stopped, in any script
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
  agents: 3
  one_at_a_time: true
  values:
    - text: I am sorry for the confusion. Let me try another way to find your parcel, attempt {n}.
      query: &queries
        [parcel, tracking number, depot Leeds, courier log, returns desk, customs hold, neighbour,
         locker 14, invoice copy, warehouse shelf, van route, lost property, signature scan]
      result: &results
        [Nothing found., Zero matches in the index., The depot has no such item., Courier records are silent.,
         Returns never saw it., Not held at customs., Nobody signed for that., That locker is vacant.,
         Billing knows of none., Shelves checked with no luck., It was on no van., Unclaimed goods lack it.,
         No scan exists.]
    - text: ขออภัยในความสับสน ฉันจะลองค้นหาพัสดุของคุณด้วยวิธีอื่นอีกครั้ง ครั้งที่{n}
      query: *queries
      result: *results
    - text: 很抱歉给您带来困扰，让我换一种方式再帮您查找一下包裹，第{n}次。
      query: *queries
      result: *results
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
