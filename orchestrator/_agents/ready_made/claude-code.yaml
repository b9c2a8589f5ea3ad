# Anthropic's Claude Code. To change how it runs, copy this file and give the copy to --agent.
package:
  name: claude-agent-sdk
  version: "0.2.205"
  dependencies: false
  check: command -v bash && /opt/agent/lib/claude_agent_sdk/_bundled/claude --version
extra_memory_mb: 1024
extra_processes: 256
mcp: true

command: . "$AGENT_FILES/run.sh"
resume: . "$AGENT_FILES/run.sh" --continue
# Run headless, it ignores a whole settings file for one wrong value, and says nothing.
setup: |
  [ -f "$AGENT_HOME/settings.json" ] || exit 0
  cd "$AGENT_HOME"
  export CLAUDE_CONFIG_DIR=$AGENT_HOME HOME=$AGENT_FILES
  ! /opt/agent/lib/claude_agent_sdk/_bundled/claude doctor |
    sed -n '/^Invalid settings/,/^$/p' | grep .

files:
  run.sh: |
    export CLAUDE_CONFIG_DIR=$AGENT_HOME CLAUDE_CODE_TMPDIR=$AGENT_FILES
    export ANTHROPIC_DEFAULT_{HAIKU,SONNET,OPUS,FABLE}_MODEL=$AGENT_MODEL
    # Nobody is there to ask, so all is allowed that no rule denies, unless the set-up has a mode.
    [[ -f $AGENT_HOME/settings.json && $(<"$AGENT_HOME/settings.json") == *'"defaultMode"'* ]] ||
      set -- "$@" --permission-mode bypassPermissions
    [ -z "$MCP_URL" ] || set -- "$@" --allowedTools mcp__orchestrate --mcp-config \
      '{"mcpServers": {"orchestrate": {"type": "http", "url": "'"$MCP_URL"'", "alwaysLoad": true}}}'
    # A space keeps a leading / from being taken for a command of its own.
    read -r -N 1 first <"$MESSAGE_FILE"
    [ "$first" != / ] || sed -i '1s/^/ /' "$MESSAGE_FILE"
    exec /opt/agent/lib/claude_agent_sdk/_bundled/claude --print "$@" --model "$AGENT_MODEL" \
      --append-system-prompt-file "$INSTRUCTIONS_FILE" --disallowedTools WebSearch \
      --settings '{"sandbox": {"enabled": false}, "skipWebFetchPreflight": true}' <"$MESSAGE_FILE"

env:
  IS_SANDBOX: "1" # Or it refuses to run as root.
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  DISABLE_AUTOUPDATER: "1"
  CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1" # A set-up cannot lead it away from the relay.
  ENABLE_TOOL_SEARCH: "true" # Its default, except behind a base URL.
  MCP_CONNECTION_NONBLOCKING: "false"
  # The host retries the provider and keeps the episode's time, so the program just waits.
  API_TIMEOUT_MS: "86400000"
  API_FORCE_IDLE_TIMEOUT: "0"
  CLAUDE_ENABLE_BYTE_WATCHDOG: "0"
  CLAUDE_ENABLE_STREAM_WATCHDOG: "0"
  CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: "86400000"
  CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "0"
  MCP_TIMEOUT: "300000"
  MCP_CONNECT_TIMEOUT_MS: "300000"

settings:
  folder: .claude
  reads: [CLAUDE.md, settings.json, agents, commands, output-styles, rules, skills]
  leave_out: [.claude.json*, /*.jsonl, /*cache*, /agent-memory, /backups, /chrome, /daemon*, /debug,
              /downloads, /file-history, /ide, /jobs, /local, /logs, /plans, /plugins, /projects,
              /rm-guard, /session-env, /sessions, /settings.local.json, /shell-snapshots, /statsig,
              /tasks, /teams, /telemetry, /todos, /usage-data]
