# Code that raises only for an outage may take a 403 for "nothing found".
title: A read whose service answers 403 is not taken for success
extends: edge/read-error-status
faults:
  - {fault: tool-error, tool: lookup_order, times: forever, status: 403, message: forbidden}
