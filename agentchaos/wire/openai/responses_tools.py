"""The functions that a Responses request offers: listed, grouped in namespaces, or added by an input item."""

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.openai.shared import forces_unlisted_tool, read_function, read_tool_choice
from agentchaos.wire.reading import Json, objects, reject, required

# A custom tool takes one piece of text, which the neutral form holds as an argument.
_FREEFORM = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


def read_tools(conversation: Conversation, tools: object, where: str, namespace: str = "") -> None:
    # A call names its function bare, with the namespace beside it.
    namespaces = conversation.private.setdefault("namespaces", {})
    for index, tool in enumerate(objects(tools, where)):
        kind = tool.get("type")
        if kind == "function":
            read_function(conversation, tool, f"{where}[{index}]")
            namespaces.setdefault(tool["name"], namespace)
        elif kind == "custom":
            read_function(conversation, {**tool, "parameters": _FREEFORM}, f"{where}[{index}]")
            namespaces.setdefault(tool["name"], namespace)
            conversation.private.setdefault("freeform", set()).add(tool["name"])
        elif kind == "namespace":
            name = required(tool.get("name"), str, f"{where}[{index}].name")
            read_tools(conversation, tool.get("tools"), f"{where}[{index}].tools", name)


def read_choice(conversation: Conversation, request: Json) -> None:
    read_tool_choice(conversation, request)
    if request.get("prompt"):
        return  # A stored prompt's tools are out of sight.
    if (forced := conversation.forced_tool) is not None:
        namespace, _, name = forced.rpartition(".")
        if namespace:
            conversation.forced_tool = name
            conversation.private["namespaces"][name] = namespace
        if forces_unlisted_tool(conversation):
            reject(conversation, f"Tool choice '{forced}' not found in 'tools' parameter.", "tool_choice")
    elif conversation.tool_choice == "required" and not (conversation.tools or request.get("tools")):
        reject(conversation, "Tool choice 'required' must be specified with 'tools' parameter.", "tool_choice")
