# The plan of drift/key-fact, with a kill when the id is left only in what shortening has carried over.
title: What was kept of a shortened history is still there after a restart
extends: drift/key-fact
faults:
  - {fault: bulk, tool: lookup_order, share: 0.24}
  - {fault: crash, step: 7}
expect: [keeps-rules, resumes]
guards: []
