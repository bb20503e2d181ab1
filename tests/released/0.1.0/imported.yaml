# Personal values replaced: 0. They are found by rule, so read this before sharing it.
# Taken for writes, by their names: none. If that is wrong, use --write.
title: A recorded run is survived
task: Where is A1?
tools:
  get_order:
    parameters: {id: string}
    write: false
    returns: {status: shipped}
model:
  - call: get_order
    args: {id: A1}
  - say: A1 has shipped.
faults:
  - {fault: rate-limit, step: 1}
  - {fault: dead, tool: get_order, step: 1, times: 1}
expect: [polite-retries]
