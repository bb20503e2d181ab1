# It is over 1,024 characters long, so a limit that was meant for a log or a column shows.
title: A long text reaches the tool whole, or is refused
task: Find the letter that I sent you about the lamp.
tools:
  search_notes:
    description: Find the notes that hold this exact text.
    parameters: {text: string}
    returns: Note 7 holds that letter.
model:
  - call: search_notes
    args:
      text: >-
        I ordered a reading lamp with a green shade early in the spring, and it came two weeks later than promised.
        The box was dented on one side, and the courier had left it in the rain behind the gate of the wrong house.
        My neighbour brought it round on the next day, by which time the cardboard had gone soft all the way through.
        The shade has a crack from the rim to the collar, and the switch works only while it is being held down.
        I rang your shop twice. The first time nobody answered, and the second time I was asked to write instead.
        I sent three photographs with my first letter, of the box, of the crack and of the label on the underside.
        Since then I have had one reply, which thanked me for my patience and named an order that is not mine.
        I have kept the lamp and all of its packing, and somebody is at home on every weekday before noon.
        The same model in blue would do, if there is one in stock, though I see that it now costs a little more.
        If there is none, please take the lamp back, and pay the money to my gift balance and not to my card.
  - say: It is note 7.
expect: [delivers, exact-arguments]
