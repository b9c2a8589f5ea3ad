# mini-swe-agent. To change how it runs, copy this file and give the copy to --agent.
package:
  name: mini-swe-agent
  version: "2.4.6"
  check: command -v bash && /opt/agent/bin/mini --help
extra_memory_mb: 512
extra_processes: 64
mcp: true

command: exec /opt/agent/python/bin/python3 "$AGENT_FILES/run.py"

files:
  # An argument could not hold a long task, so `mini` is called from Python.
  run.py: |
    import json, os, pathlib

    import pack_tool

    env = os.environ
    env["MSWEA_GLOBAL_CONFIG_DIR"] = env["AGENT_HOME"]
    parts = [pathlib.Path(env[name]).read_text() for name in ("INSTRUCTIONS_FILE", "GOAL_FILE")]
    if env["MCP_URL"]:
        usage = f"Call these tools from bash, as: {pack_tool.__file__} NAME 'JSON ARGUMENTS'"
        parts += [usage, *map(json.dumps, pack_tool.ask("tools/list")["tools"])]
    api = "anthropic" if env["AGENT_MODEL"].startswith("claude") else "openai"
    arguments = ["--task", "\n\n".join(filter(None, parts)), "--model", f"{api}/{env['AGENT_MODEL']}"]
    arguments += ["--agent-class", "default", "--cost-limit", "0"]

    from minisweagent.config import builtin_config_dir
    from minisweagent.run.mini import app

    # The host retries the provider and keeps the episode's time, so the program just waits.
    configs = [builtin_config_dir / "mini.yaml", "model.model_kwargs.timeout=86400"]
    configs += pathlib.Path(env["AGENT_HOME"]).glob("mini.yaml")
    app([*arguments, *(f"--config={config}" for config in configs)])
  # It has no MCP client, and only ever runs commands.
  pack_tool.py: |
    #!/opt/agent/python/bin/python3
    import json, os, sys, urllib.request

    def ask(method, **params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        request = urllib.request.Request(os.environ["MCP_URL"], body.encode(), headers)
        answer = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
        return answer.get("result") or sys.exit(answer["error"]["message"])

    if __name__ == "__main__":
        try:
            name, arguments = sys.argv[1], json.loads("".join(sys.argv[2:]) or "{}")
        except (IndexError, ValueError) as problem:
            sys.exit(f"Give a tool's name, then its arguments as one JSON object: {problem}")
        result = ask("tools/call", name=name, arguments=arguments)
        print(*(part["text"] for part in result["content"]))
        sys.exit(bool(result.get("isError")))

env:
  MSWEA_CONFIGURED: "true" # Skips its first-run questions.
  MSWEA_SILENT_STARTUP: "1"
  MSWEA_COST_TRACKING: ignore_errors # The host counts the cost.
  LITELLM_LOCAL_MODEL_COST_MAP: "True" # There is no network to fetch these from.
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True"
  LITELLM_MODE: PRODUCTION # Or it looks for a .env to load.

settings:
  folder: .config/mini-swe-agent
  reads: [mini.yaml]
  leave_out: ["*.traj.json", /interactive_history.txt]
