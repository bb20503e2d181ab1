# A reply of the Responses API can be empty in two ways, and frameworks take different paths for them.
extends: provider/empty-reply
title: After a reply with no message at all, the earlier preamble is not passed off as the answer
faults:
  - {fault: empty-reply, step: 2, message: false}
