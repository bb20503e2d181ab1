# A retry around the model must not take a cancellation for a failure.
title: A run that is cancelled while it waits for the model stops, and can be continued
extends: dispatch/cancelled
faults:
  - {fault: cancel-in-request, step: 2}
guards: []
