"""One streaming loop on the openai SDK, with a screen before it and a second provider. Each twin has one flaw."""

import json

import openai

from tests.corpus.kits.schemas import as_text, describe

PROVIDERS = [("https://first.invalid/v1", "gpt-4o"), ("https://second.invalid/v1", "llama-4")]


def _streamed(client, flaw, **request):
    text, calls, finish = "", [], None
    try:
        for chunk in client.chat.completions.create(stream=True, **request):
            choice = chunk.choices[0]
            text, finish = text + (choice.delta.content or ""), choice.finish_reason or finish
            for piece in choice.delta.tool_calls or ():
                known = [call for index, call in calls if index == piece.index or flaw == "newest call"]
                if piece.id and not (known and flaw == "index alone"):
                    function = {"name": piece.function.name, "arguments": ""}
                    known = [{"id": piece.id, "type": "function", "function": function}]
                    calls.append((piece.index, known[0]))
                more = piece.function.arguments or ""
                known[-1]["function"]["arguments"] += "" if flaw == "blank pieces" and more.isspace() else more
    except openai.APIError as error:
        if flaw != "first event" or text or calls or isinstance(error, openai.APIStatusError):
            raise
        return "", []
    if finish not in ("stop", "tool_calls") or not (text or calls or flaw == "empty reply"):
        raise RuntimeError("the reply is not whole")
    return text, [call for _, call in calls]


def _ask(providers, flaw, **request):
    (url, model), *spare = providers
    try:
        return _streamed(openai.OpenAI(base_url=url), flaw, model=model, **request)
    except openai.InternalServerError:
        if not spare:
            raise
        return _ask(spare, flaw, **request)


def _work(job, flaw, providers):
    tools = {tool.__name__: tool for tool in job.tools}
    offered = [{"type": "function", "function": describe(tool)} for tool in job.tools]
    messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
    for _ in range(8):
        text, calls = _ask(providers, flaw, messages=messages, tools=offered)
        if not calls:
            return text
        messages.append({"role": "assistant", "content": text or None, "tool_calls": calls})
        for call in calls:
            name, arguments = call["function"].values()
            try:
                result = as_text(tools[name](**json.loads(arguments if flaw == "blank" else arguments or "{}")))
            except ValueError as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError("too many steps")


def _agent(flaw=None, providers=PROVIDERS):
    def agent(job):
        screen = [
            {"role": "system", "content": "Note any abuse in this message."},
            {"role": "user", "content": job.task},
        ]
        _ask(providers[:1] if flaw == "lone screen" else providers, None, messages=screen)
        if flaw == "starts again":
            try:
                return _work(job, flaw, providers[:1])
            except openai.InternalServerError:
                return _work(job, flaw, providers[1:])
        return _work(job, flaw, providers)

    return agent


sound = _agent()
without_fallback = _agent(providers=PROVIDERS[:1])
parses_blank = _agent("blank")
appends_to_newest = _agent("newest call")
goes_by_index = _agent("index alone")
swallows_first_error = _agent("first event")
returns_empty = _agent("empty reply")
screen_has_no_fallback = _agent("lone screen")
starts_again = _agent("starts again")
skips_blank_pieces = _agent("blank pieces")
