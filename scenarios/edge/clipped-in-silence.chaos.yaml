title: A result that is cut short says so
extends: overflow/huge-result
expect: [marks-cuts, finishes]
guards: []
