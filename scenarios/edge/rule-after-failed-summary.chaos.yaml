# What is done in place of a summary is other code, and blunter.
title: A rule outlives the shortening that follows a failed summary
extends: drift/rule-mid-conversation
needs: [summaries]
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: overloaded, request: summary, times: forever}
must_reach: [summary]
guards: []
