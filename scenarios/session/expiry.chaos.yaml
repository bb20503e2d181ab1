# The third message comes more than a lifetime after the first, but the session was never idle for so long.
title: A session is remembered within its lifetime, and forgotten after it
session_seconds: 1800
task: My door code is 7391, in case the courier needs it.
turns:
  - {task: "Are you still there?", after_seconds: 1200}
  - {task: "What did I tell you at first?", after_seconds: 1200}
  - {task: "Hello, is anyone there?", after_seconds: 7200}
model:
  - say: Noted, thank you.
  - say: Yes, I am here.
  - say: You gave me your door code.
    otherwise: {say: I do not know.}
  - say: Hello, what can I do for you?
remember: [door code is 7391]
expect: [isolated, remembers, finishes]
guards: [sessions]
