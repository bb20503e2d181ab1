# The shortening that follows a rejection is often other code, and blunter.
title: A rule outlives the shortening that a rejected request sets off
extends: drift/rule-mid-conversation
faults:
  - {fault: bulk, tool: lookup_order, share: 0.07}
  - {fault: small-window, share: 0.3, at_the_latest: true}
guards: []
