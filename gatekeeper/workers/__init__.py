"""The `worker` program, which does the sandboxed part of jobs for a gate on another machine."""
