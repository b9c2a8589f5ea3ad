# OpenAI's Codex. To change how it runs, copy this file and give the copy to --agent.
package:
  name: openai-codex-cli-bin
  version: "0.169.0"
  dependencies: false
  check: command -v bash && /opt/agent/lib/codex_cli_bin/bin/codex --version
extra_memory_mb: 768
extra_processes: 256
mcp: true

command: . "$AGENT_FILES/run.sh"
resume: . "$AGENT_FILES/run.sh" resume --last --all
setup: |
  cd "$AGENT_HOME"
  # The pack's instructions go in a profile, since an argument could not hold them all.
  : >orchestrate.config.toml
  if grep -qs '^ *developer_instructions *=' config.toml; then
    { echo; cat "$INSTRUCTIONS_FILE"; } >>"$(ls AGENTS.override.md 2>/dev/null || echo AGENTS.md)"
  else
    { echo 'developer_instructions = """'
      tr -d '\000-\010\013-\037\177' <"$INSTRUCTIONS_FILE" | sed 's/[\\"]/\\&/g'
      echo '"""'; } >orchestrate.config.toml
  fi
  # It goes on without hooks that it cannot read.
  [ -f hooks.json ] || exit 0
  coproc CODEX_HOME=$PWD /opt/agent/lib/codex_cli_bin/bin/codex app-server --disable plugins
  printf '%s\n' >&"${COPROC[1]}" '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"orchestrate","version":"1"}}}' \
    '{"id":2,"method":"hooks/list","params":{}}'
  listed=$(grep -m 1 '"id":2' <&"${COPROC[0]}")
  kill "$COPROC_PID"; wait
  ! grep -o 'failed to [^"]*' <<<"$listed"

files:
  run.sh: |
    export CODEX_HOME=$AGENT_HOME
    # The host retries the provider and keeps the episode's time, so the program just waits.
    relay="name='Orchestrate', base_url='$OPENAI_BASE_URL', env_key='OPENAI_API_KEY'"
    relay="$relay, wire_api='responses', stream_idle_timeout_ms=86400000"
    tools="url='$MCP_URL', required=true, default_tools_approval_mode='approve'"
    tools="$tools, startup_timeout_sec=300, tool_timeout_sec=86400, omit_tools_from=['deferred']"
    # Its commands run in a login shell, which would lose the image's PATH.
    set -- -c "shell_environment_policy.set.PATH='$PATH'" "$@"
    exec /opt/agent/lib/codex_cli_bin/bin/codex exec --profile orchestrate --model "$AGENT_MODEL" \
      --skip-git-repo-check --color never \
      --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust \
      -c model_provider=orchestrate -c "model_providers.orchestrate={$relay}" \
      ${MCP_URL:+-c "mcp_servers.orchestrate={$tools}"} \
      -c web_search=disabled -c analytics.enabled=false -c feedback.enabled=false \
      -c check_for_update_on_startup=false -c features.plugins=false -c features.apps=false \
      -c features.image_generation=false "$@" - <"$MESSAGE_FILE"

settings:
  folder: .codex
  reads: [AGENTS.md, AGENTS.override.md, config.toml, hooks.json, agents, rules, skills]
  leave_out: [/*.jsonl, /*cache*, /.codex-global-state*, /.sandbox*, /.tmp, /archived_sessions,
              /installation_id, /log, /memories, /packages, /plugins, /secrets, /sessions,
              /shell_snapshots, /skills/.system, /thread-writer-locks, /tmp, /version.json,
              /worktrees]
