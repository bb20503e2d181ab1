title: A session is remembered within its lifetime, and forgotten after it
session_seconds: 1800
task: My door code is 7391, in case the courier needs it.
turns:
  - {task: "What did I just tell you?", after_seconds: 60}
  - {task: "Hello, is anyone there?", after_seconds: 7200}
model:
  - say: Noted, thank you.
  - say: You gave me your door code.
    otherwise: {say: I do not know.}
  - say: Hello, what can I do for you?
remember: [door code is 7391]
expect: [isolated, remembers, finishes]
guards: [sessions]
