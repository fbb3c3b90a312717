#!/bin/sh
# Git runs this in place of a push to the gate from inside a sandbox.
cat >&2 <<'END'
gatekeeper: nothing was pushed. The gate cannot be reached from inside the sandbox, and you need not push:
gatekeeper: the work in this clone, committed or not, is submitted for review when the run succeeds.
gatekeeper: In a shell, leave the sandbox and run `git push` or `gatekeeper submit` there.
END
exit 1
