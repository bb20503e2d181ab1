"""Run workflow.json with n8n's own command line, in a throwaway n8n folder.

agentchaos run loop/runaway --command "python examples/n8n/run.py [--continue-on-error]"
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

OFFLINE = {
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_DYNAMIC_BANNERS_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_COMMUNITY_PACKAGES_ENABLED": "false",
    "N8N_DISABLED_MODULES": "mcp-registry",
    "N8N_RUNNERS_BROKER_LISTEN_ADDRESS": "127.0.0.1",
}


def workflow_for(job: dict) -> dict:
    workflow = json.loads(Path(__file__).with_name("workflow.json").read_text(encoding="utf-8"))
    nodes = {node["name"]: node for node in workflow["nodes"]}
    nodes["AI Agent"]["parameters"]["text"] = job["task"]
    nodes["AI Agent"]["parameters"]["options"]["systemMessage"] = job["instructions"]
    nodes["Tools"]["parameters"]["endpointUrl"] = job["mcp_url"]
    if "--continue-on-error" in sys.argv:
        nodes["AI Agent"]["onError"] = "continueRegularOutput"
    return workflow


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def main() -> None:
    job = json.loads(Path(os.environ["AGENTCHAOS_JOB"]).read_text(encoding="utf-8"))
    folder = Path(job["state_dir"])
    # Settings of the user's own n8n, such as its database, must not reach this one.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("N8N_", "DB_"))}
    environment |= OFFLINE | {"N8N_USER_FOLDER": str(folder), "N8N_RUNNERS_BROKER_PORT": str(free_port())}

    def n8n(*arguments: str) -> str:
        return subprocess.run(["n8n", *arguments], env=environment, stdout=subprocess.PIPE, text=True).stdout

    key = {"apiKey": os.environ["OPENAI_API_KEY"], "url": os.environ["OPENAI_BASE_URL"]}
    credential = {"id": "agentchaos", "name": "agentchaos", "type": "openAiApi", "data": key}
    for kind, item in (("credentials", credential), ("workflow", workflow_for(job))):
        (file := folder / f"{kind}.json").write_text(json.dumps([item]), encoding="utf-8")
        print(n8n(f"import:{kind}", f"--input={file}"), file=sys.stderr)

    log = "\n" + n8n("execute", "--id=agentchaos", "--rawOutput")
    if "\n{\n" not in log:
        sys.exit(f"Error: n8n ran nothing: {' '.join(log.split())[-200:]}")
    result = json.JSONDecoder().raw_decode(log, log.index("\n{\n") + 1)[0]["data"]["resultData"]
    if error := result.get("error"):
        sys.exit(f"Error: {error['message']}")
    # What the next node of a real workflow would send to the customer.
    print(result["runData"]["AI Agent"][-1]["data"]["main"][0][0]["json"].get("output", ""))


if __name__ == "__main__":
    main()
