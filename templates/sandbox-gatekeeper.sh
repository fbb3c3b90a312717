#!/bin/sh
# This is `gatekeeper` inside a ticket's sandbox.
if [ -n "$GATEKEEPER_TOOLS_URL" ]; then
    exec "$GATEKEEPER_TOOLS_PYTHON" -I -S "${0%/*}/../tool_client.py" "$@"
fi
cat >&2 <<'END'
gatekeeper: [in-sandbox] This is a ticket's sandbox, from which gatekeeper's commands cannot reach the gate.
gatekeeper: To test your work, run the project's own commands here. The gate runs its checks once it is submitted.
gatekeeper: In a shell, leave the sandbox and run `gatekeeper submit` or `gatekeeper check` there.
END
exit 1
